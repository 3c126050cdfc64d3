"""An ONNX model that needs nothing from this package. `docs/onnx.md` describes it."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from mhp.backends.onnx_graph import build_onnx_model
from mhp.backends.selection import require_torch
from mhp.core.errors import InputError
from mhp.serialization.model_file import ModelFile

# `scale_shape` and `resize_image`, from `image` (H, W, 3) to the network's `images`.
_PREPROCESSING = """
    shape = Shape <end = 2> (image)
    sides = Cast <to = 1> (shape)
    long_side = ReduceMax (sides)
    relative_sides = Div (sides, long_side)
    exact_cells = Mul (relative_sides, long_side_cells)
    rounded_cells = Round (exact_cells)
    cells = Max (rounded_cells, one)
    input_sides = Mul (cells, size_multiple)
    input_shape = Cast <to = 7> (input_sides)
    batch = Unsqueeze (image, batch_axis)
    images = Resize <mode = "linear", antialias = 1, axes = [1, 2]> (batch, "", "", input_shape)
"""
# `PostProcessor.compute_probabilities` and the argmax, from the network's `logits`.
_LABEL_SET = """
    head_{0} = Gather <axis = 1> (logits, channels_{0})
    softmax_{0} = Softmax <axis = 1> (head_{0})
    merged_{0} = Conv (softmax_{0}, matrix_{0})
    resized_{0} = Resize <mode = "linear", axes = [2, 3]> (merged_{0}, "", "", map_shape)
    argmax_{0} = ArgMax <axis = 1, keepdims = 0> (resized_{0})
    bytes_{0} = Cast <to = 2> (argmax_{0})
    labels_{0} = Resize <axes = [1, 2]> (bytes_{0}, "", "", shape)
"""
MAX_MAP_SIDE = 1024  # probabilities are interpolated up to this size, and labels beyond it


def build_standalone_model(model: ModelFile) -> onnx.ModelProto:
    """Takes an (H, W, 3) uint8 RGB `image`, and gives an (H, W) label map for each label set."""
    spec, settings = model.metadata.network, model.metadata.inference
    if settings is None:
        raise InputError("training weights cannot be exported; use the export stage's model")
    if model.graph is None:
        require_torch("a model file without an ONNX graph")
        from mhp.backends.onnx_export import export_model

        model = export_model(model)
    proto, label_sets = build_onnx_model(model), model.metadata.label_sets
    graph, multiple = proto.graph, spec.backbone.size_multiple
    constants = {
        "long_side_cells": np.float32(settings.input_size / multiple),
        "size_multiple": np.float32(multiple),
        "one": np.float32(1),
        "batch_axis": np.array([0]),
        "max_map_side": np.array(MAX_MAP_SIDE),
    }
    nodes = [*_parse_nodes(_PREPROCESSING + "map_shape = Min (shape, max_map_side)"), *graph.node]
    outputs = []
    for index, (name, label_set) in enumerate(label_sets.items()):
        matrix = label_set.build_mapping(spec).matrix
        constants[f"channels_{index}"] = np.arange(spec.class_count)[
            spec.get_channels(label_set.head)
        ]
        constants[f"matrix_{index}"] = matrix.T[..., None, None].astype(np.float32)
        nodes += _parse_nodes(_LABEL_SET.format(index))
        nodes.append(helper.make_node("Squeeze", [f"labels_{index}", "batch_axis"], [name]))
        outputs.append(helper.make_tensor_value_info(name, TensorProto.UINT8, ["H", "W"]))
    standalone = helper.make_graph(
        nodes,
        "mhp",
        [helper.make_tensor_value_info("image", TensorProto.UINT8, ["H", "W", 3])],
        [*outputs, *graph.output],
        [
            *graph.initializer,
            *(numpy_helper.from_array(np.asarray(v), k) for k, v in constants.items()),
        ],
    )
    proto.graph.CopyFrom(standalone)
    classes = {name: label_set.classes for name, label_set in label_sets.items()}
    helper.set_model_props(proto, {"label_sets": json.dumps(classes)})
    return proto


def _parse_nodes(text: str) -> list[onnx.NodeProto]:
    return [onnx.parser.parse_node(line) for line in text.strip().splitlines()]
