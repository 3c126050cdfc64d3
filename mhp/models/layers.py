"""Building blocks that the small backbone, the heads and the decoder share."""

from torch import Tensor, nn
from torch.nn import functional


class ChannelNorm(nn.LayerNorm):
    """Normalize each position of a (B, C, H, W) map by itself.

    No statistic spans the batch or the image, so crops, whole images and any number of processes
    all see the same function.
    """

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def build_conv_block(
    in_channels: int, out_channels: int, kernel_size: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    padding = dilation * (kernel_size // 2)
    conv = nn.Conv2d(in_channels, out_channels, kernel_size, stride, padding, dilation)
    return nn.Sequential(conv, ChannelNorm(out_channels), nn.ReLU())


class Residual(nn.Module):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.block = build_conv_block(width, width, dilation=dilation)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.block(features)


def upsample(features: Tensor, factor: int) -> Tensor:
    return functional.interpolate(features, scale_factor=factor, mode="bilinear")
