"""The Graph-GAN's discriminator (Eq. 8-10)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mhp.models.config import DiscriminatorConfig


class Discriminator(nn.Module):
    """Classifies affinity graphs as true or predicted. Graphs are padded to N nodes."""

    def __init__(self, config: DiscriminatorConfig, max_nodes: int, class_count: int) -> None:
        super().__init__()
        width = config.width
        self.first_weights = nn.Parameter(torch.randn(max_nodes, width))
        self.weights = nn.ModuleList(
            nn.Linear(width, width, bias=False) for _ in range(config.layers - 1)
        )
        self.biases = nn.Parameter(torch.zeros(config.layers, width))
        self.attention = nn.Linear(class_count, 1, bias=False)
        self.classify = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

    def forward(self, affinity: Tensor, node_parts: Tensor, present: Tensor) -> Tensor:
        """(B, N, N) edges, (B, N, C) attention inputs and a (B, N) mask, to (B,) logits of "true".

        Padding has no edges, and gets no attention.
        """
        scale = (affinity.sum(dim=-1, keepdim=True) + 1).rsqrt()  # D^-1/2 of A + I

        def propagate(values: Tensor, bias: Tensor) -> Tensor:
            """Eq. 9, given H W."""
            values = scale * values
            return functional.leaky_relu(scale * (affinity @ values + values) + bias, 0.2)

        # With H = I_N, the first H W is W itself.
        hidden = propagate(self.first_weights[: affinity.shape[1]], self.biases[0])
        for weights, bias in zip(self.weights, self.biases[1:], strict=True):
            hidden = propagate(weights(hidden), bias)

        attention = self.attention(node_parts).masked_fill(~present[..., None], -1e4).softmax(dim=1)
        graph = (attention * present[..., None] * hidden).sum(dim=1)  # Eq. 10
        return self.classify(graph)[:, 0]
