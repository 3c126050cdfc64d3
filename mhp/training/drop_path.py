"""Drop-path whose decisions belong to a sample, so that they survive any sharding of a batch."""

import torch
from torch import Tensor, nn


class SeededDropPath(nn.Module):
    """Multiplies a residual branch by `scales`, which are set before each forward pass."""

    scales: Tensor  # (B,)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        return values * self.scales.view(-1, *[1] * (values.ndim - 1)).to(values.dtype)


class DropPathSampler:
    """Replaces the `DropPath` modules of timm in `network`, which draw from the global RNG."""

    def __init__(self, network: nn.Module) -> None:
        self.modules: list[SeededDropPath] = []
        probabilities = []
        for name, module in list(network.named_modules()):
            if type(module).__name__ == "DropPath":
                probabilities.append(module.drop_prob)
                self.modules.append(SeededDropPath())
                network.set_submodule(name, self.modules[-1])
        self.keep_probabilities = 1 - torch.tensor(probabilities)[:, None]

    def draw_scales(self, batch_size: int) -> Tensor:
        """(D, B) on the host, for D modules."""
        is_kept = torch.rand(len(self.modules), batch_size) < self.keep_probabilities
        return is_kept / self.keep_probabilities

    def set_scales(self, scales: Tensor, device: torch.device) -> None:
        if self.modules:
            scales = scales.contiguous().pin_memory() if device.type == "cuda" else scales
            for module, row in zip(self.modules, scales.to(device, non_blocking=True), strict=True):
                module.scales = row
