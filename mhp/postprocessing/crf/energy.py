"""The energy of Eq. 14, defined once for every solver. Compatibility is Potts."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mhp.postprocessing.kernels import gather_pixels
from mhp.postprocessing.pixel_maps import MIN_PROBABILITY
from mhp.serialization.metadata import CrfSettings, KernelWeights


def compute_instance_unary(
    foreground: np.ndarray, instance_map: np.ndarray, count: int
) -> np.ndarray:
    """Eq. 15 + Eq. 16 as (count + 1, H, W) log potentials, from Q and the clustering.

    Both are (H, W). The background takes 1 - Q instead of Q.
    """
    # The global term gives each label Q, and the person term gives the clustering's label Q again.
    unary = (instance_map == np.arange(count + 1)[:, None, None]) * np.float32(np.log(2))
    unary[0] += np.log((1 - foreground).clip(min=MIN_PROBABILITY))
    unary[1:] += np.log(foreground.clip(min=MIN_PROBABILITY))
    return unary


@dataclass(frozen=True, eq=False)
class Pairwise:
    """Eq. 18. Each kernel is exp(-|f - f'|^2 / 2), for features f scaled by their widths."""

    image: np.ndarray  # (H, W, 3) uint8
    embedding: np.ndarray  # (C_F, H, W), F divided by theta
    settings: CrfSettings

    def compute_features(self, kernel: str, pixels: np.ndarray) -> np.ndarray:
        """(n, D) float32 for (n,) flat pixel indices. `kernel` is a field of `KernelWeights`."""
        if kernel == "feature":
            return gather_pixels(self.embedding, pixels).T
        position = np.stack(np.divmod(pixels, self.image.shape[1])[::-1], axis=1, dtype=np.float32)
        if kernel == "spatial":
            return position / self.settings.spatial_position
        color = self.image.reshape(-1, 3).take(pixels, 0) / np.float32(
            self.settings.bilateral_color
        )
        return np.hstack([position / self.settings.bilateral_position, color])


class Solver(Protocol):
    """Mean field for one image. Kernels are normalized symmetrically, as in pydensecrf."""

    def solve(self, unary: np.ndarray, weights: KernelWeights) -> np.ndarray:
        """(L, H, W) log potentials to (H, W) uint8 labels."""


def get_active_kernels(weights: KernelWeights) -> dict[str, float]:
    return {name: weight for name, weight in weights if weight > 0}
