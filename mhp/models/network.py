"""MH-Parser's network (Fig. 3): one backbone under three heads."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from mhp.core.errors import InputError
from mhp.models.backbones import Backbone
from mhp.models.decoder import Decoder
from mhp.models.heads import CountHead, EmbeddingHead, PartHead
from mhp.models.layers import build_conv_block, upsample
from mhp.serialization.hub import download_weights, read_weights
from mhp.serialization.metadata import ModelMetadata, NetworkSpec
from mhp.serialization.model_file import ModelFile

UPSAMPLING = 4  # of the output grid, relative to the backbone's


class NetworkOutputs(NamedTuple):
    logits: Tensor  # (B, C, 4h, 4w), the global parsing map of every head in `spec.heads`
    embedding: Tensor  # (B, C_F, 4h, 4w), the paper's F
    density: Tensor  # (B, h, w), which sums to the number of people


class MHParserNetwork(nn.Module):
    """Takes (B, H, W, 3) RGB images in 8-bit levels, with sides that `size_multiple` divides."""

    CLASS_LAYERS = ("part_head.classify.", "decoder.fine.1.")  # their first rows are the classes
    mean: Tensor
    std: Tensor

    def __init__(self, spec: NetworkSpec, drop_path: float = 0) -> None:
        super().__init__()
        self.spec, output_count = spec, spec.class_count + spec.embedding_size
        self.register_buffer("mean", torch.tensor(spec.backbone.mean), persistent=False)
        self.register_buffer("std", torch.tensor(spec.backbone.std), persistent=False)
        self.backbone = Backbone(spec.backbone, drop_path)
        self.neck = build_conv_block(self.backbone.channel_count, spec.width, kernel_size=1)
        self.part_head = PartHead(spec.width, spec.class_count, spec.atrous_rates)
        self.embedding_head = EmbeddingHead(spec.width, spec.embedding_size)
        self.count_head = CountHead(spec.width)
        self.decoder = Decoder(spec.width, output_count) if spec.decoder else None

    @classmethod
    def from_model_file(cls, model: ModelFile, drop_path: float = 0) -> Self:
        network, weights = cls(model.metadata.network, drop_path), model.get_weights()
        hub_weights = model.metadata.network.backbone.hub_weights
        if hub_weights and dict(network.named_parameters()).keys() - weights.keys():
            pretrained = read_weights(download_weights(hub_weights)[0], "model.weights")
            weights = {f"backbone.model.{name}": w for name, w in pretrained.items()} | weights
        load_weights(network, weights, "the model file does not match its header")
        return network

    def to_model_file(self) -> ModelFile:
        """Training weights: float32, without the frozen parameters that the hub supplies."""
        frozen = {name for name, p in self.named_parameters() if not p.requires_grad}
        tensors = {
            name: tensor.to("cpu", copy=True).contiguous().numpy()
            for name, tensor in self.state_dict().items()
            if name not in frozen or not self.spec.backbone.hub_weights
        }
        return ModelFile(ModelMetadata(network=self.spec), tensors)

    def normalize(self, images: Tensor) -> Tensor:
        return ((images.float() - self.mean) / self.std).permute(0, 3, 1, 2)

    def forward(self, images: Tensor, features: Tensor | None = None) -> NetworkOutputs:
        """`features` are the backbone's outputs for `images`, where they are cached."""
        pixels = self.normalize(images)
        shared = self.neck(self.backbone(pixels) if features is None else features)
        part_features, logits = self.part_head(shared)
        person_features, embedding = self.embedding_head(shared)
        maps = upsample(torch.cat([logits, embedding], dim=1).float(), UPSAMPLING)
        if self.decoder:
            maps = maps + self.decoder(torch.cat([part_features, person_features], dim=1), pixels)
        logits, embedding = maps.contiguous().tensor_split([self.spec.class_count], dim=1)
        return NetworkOutputs(logits, embedding, self.count_head(person_features))


def load_weights(module: nn.Module, weights: dict[str, np.ndarray], error_prefix: str) -> None:
    """Load every tensor of `module`. Surplus `weights`, such as a classifier, are ignored."""
    state = module.state_dict()
    for name, tensor in state.items():
        if name in weights and weights[name].shape == tensor.shape:
            state[name] = torch.from_numpy(weights[name])
        elif not name.endswith("num_batches_tracked"):
            raise InputError(f"{error_prefix}: {name} is missing or has another shape")
    module.load_state_dict(state)
