"""A model file's graph and weights joined into a runnable ONNX model."""

from collections import defaultdict

import numpy as np
import onnx
from onnx import helper, numpy_helper

from mhp.serialization.model_file import SCALE_SUFFIX, ModelFile

RUNTIME_DOMAIN = "com.microsoft"  # ONNX Runtime's own operators


def build_onnx_model(model: ModelFile, use_int8: bool = False) -> onnx.ModelProto:
    """With `use_int8`, the layers that are stored as int8 also compute in it."""
    assert model.graph, "only an exported model has a graph"
    proto, weights = onnx.load_from_string(model.graph), model.get_weights()
    graph = proto.graph
    del graph.input[1:]
    if use_int8:
        weights |= _quantize_linear_layers(graph, model.tensors)
        proto.opset_import.append(helper.make_opsetid(RUNTIME_DOMAIN, 1))
    inputs = {name for node in graph.node for name in node.input}
    graph.initializer.extend(numpy_helper.from_array(weights[n], n) for n in weights if n in inputs)
    return proto


def _quantize_linear_layers(
    graph: onnx.GraphProto, tensors: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Replace each `MatMul(x, Transpose(weight))`, and return the new nodes' weights."""
    consumers, weights = defaultdict(list), dict[str, np.ndarray]()
    for node in graph.node:
        for name in node.input:
            consumers[name].append(node)
    for name in [name for name in tensors if name + SCALE_SUFFIX in tensors]:
        for transpose in consumers[name]:
            products = consumers[transpose.output[0]]
            if transpose.op_type != "Transpose" or [n.op_type for n in products] != ["MatMul"]:
                continue
            quantized = {
                f"{name}:int8": tensors[name].T,
                name + SCALE_SUFFIX: tensors[name + SCALE_SUFFIX][:, 0],
            }
            products[0].op_type, products[0].domain = "DynamicQuantizeMatMul", RUNTIME_DOMAIN
            products[0].input[1:] = list(quantized)
            graph.node.remove(transpose)
            weights |= quantized
    return weights
