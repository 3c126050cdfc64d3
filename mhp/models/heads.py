"""The three heads on the backbone: parts, affinity features and the person count."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mhp.models.layers import ChannelNorm, Residual, build_conv_block


class PartHead(nn.Module):
    """Section 4.1: atrous spatial pyramid pooling. Returns its features and the part logits."""

    def __init__(self, width: int, class_count: int, rates: tuple[int, ...]) -> None:
        super().__init__()
        self.pyramid = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=rate, dilation=rate) for rate in rates
        )
        self.finish = nn.Sequential(ChannelNorm(width), nn.ReLU())
        self.classify = nn.Conv2d(width, class_count, 1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        context = features + self.finish(sum(branch(features) for branch in self.pyramid))
        return context, self.classify(context)


class EmbeddingHead(nn.Module):
    """Section 4.2: the embedding F, whose distances separate people. Returns its features and F."""

    def __init__(self, width: int, embedding_size: int) -> None:
        super().__init__()
        self.locate = build_conv_block(width + 2, width, kernel_size=1)
        self.context = nn.Sequential(*(Residual(width, dilation) for dilation in (1, 2, 4, 8)))
        self.embed = nn.Conv2d(width, embedding_size, 1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        # Coordinate channels separate people of similar appearance.
        batch_size, _, rows, columns = features.shape
        axes = [torch.arange(-n, n, 2, device=features.device) / 16 for n in (rows, columns)]
        positions = torch.stack(torch.meshgrid(axes, indexing="ij")).expand(batch_size, -1, -1, -1)
        located = torch.cat([features, positions.to(features.dtype)], dim=1)
        context = self.context(self.locate(located.contiguous(memory_format=torch.channels_last)))
        return context, self.embed(context)


class CountHead(nn.Module):
    """Section 4.3: the number of people, regressed as the sum of a (B, h, w) density."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.regress = nn.Sequential(
            build_conv_block(width, 32, kernel_size=1), nn.Conv2d(32, 1, 1)
        )

    def forward(self, features: Tensor) -> Tensor:
        # The offset initializes each cell near the mean density.
        return functional.softplus(self.regress(features)[:, 0].float() - 5)
