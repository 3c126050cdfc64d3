"""A light decoder with a skip connection from the image. It is not in the paper."""

from torch import Tensor, nn
from torch.nn import functional

from mhp.models.layers import Residual, build_conv_block, upsample


class Decoder(nn.Module):
    """(B, 2 * width, h, w) head features and the image to a (B, out_channels, 4h, 4w) residual."""

    def __init__(self, width: int, out_channels: int) -> None:
        super().__init__()
        half, quarter = width // 2, max(16, width // 4)
        self.detail = nn.Sequential(
            nn.Conv2d(3, quarter, 4, stride=2, padding=1),
            nn.ReLU(),
            build_conv_block(quarter, quarter),
        )
        self.coarse_detail = build_conv_block(quarter, half, stride=2)
        self.unfold = nn.Sequential(nn.Conv2d(2 * width, 4 * half, 1), nn.PixelShuffle(2))
        self.middle = nn.Sequential(Residual(half), Residual(half), nn.Conv2d(half, quarter, 1))
        self.fine = nn.Sequential(
            build_conv_block(quarter, quarter), nn.Conv2d(quarter, out_channels, 1)
        )

    def forward(self, features: Tensor, images: Tensor) -> Tensor:
        size = [8 * side for side in features.shape[2:]]
        detail = self.detail(functional.interpolate(images, size, mode="bilinear"))
        middle = self.middle(self.unfold(features) + self.coarse_detail(detail))
        return self.fine(upsample(middle, 2) + detail)
