"""Export of the torch network as an ONNX graph that shares the model file's weights."""

import logging
import warnings
from dataclasses import replace

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from mhp.models.network import MHParserNetwork
from mhp.serialization.model_file import GRAPH_TENSOR, ModelFile

OPSET = 23  # the first with a fused Attention operator


class _ExportedNetwork(nn.Module):
    def __init__(self, network: MHParserNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, embedding, density = self.network(images)
        return logits, embedding, density.sum(dim=(1, 2))


def export_model(model: ModelFile) -> ModelFile:
    """`model` with all its weights, compressed, and with the graph that `OnnxBackend` runs."""
    network = MHParserNetwork.from_model_file(model).eval()
    spec = network.spec.replace(backbone=network.spec.backbone.replace(hub_weights=None))
    network.spec = spec
    tensors = network.to_model_file().tensors
    tensors[GRAPH_TENSOR] = np.frombuffer(_trace_graph(network).SerializeToString(), np.uint8)
    return replace(model, metadata=model.metadata.replace(network=spec), tensors=tensors).compress()


def _trace_graph(network: MHParserNetwork) -> onnx.ModelProto:
    """The graph for one image of any valid size. The weights are inputs, under their own names."""
    multiple = network.spec.backbone.size_multiple
    example = torch.zeros(1, 15 * multiple, 17 * multiple, 3, dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _ExportedNetwork(network).eval(),
            (example,),
            input_names=["images"],
            output_names=["logits", "embedding", "count"],
            dynamic_shapes=[{1: torch.export.Dim.DYNAMIC, 2: torch.export.Dim.DYNAMIC}],
            opset_version=OPSET,
            optimize=False,
            verbose=False,
        )
    assert program
    graph = program.model.graph
    for name in network.state_dict():
        if (value := graph.initializers.pop(f"network.{name}", None)) is not None:
            value.const_value, value.name = None, name
            graph.inputs.append(value)
    program.optimize()
    proto = program.model_proto
    # Stack traces would reveal the paths of the exporting machine.
    for item in (
        proto.graph,
        *proto.graph.node,
        *proto.graph.input,
        *proto.graph.output,
        *proto.graph.initializer,
    ):
        item.ClearField("metadata_props")
    proto.graph.ClearField("value_info")
    return proto
