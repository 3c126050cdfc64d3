"""The network's outputs in the working frame, for one label set."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from mhp.postprocessing.kernels import argmax_channels, softmax_channels

MIN_PROBABILITY = 1e-8


@dataclass(frozen=True, eq=False)
class PixelMaps:
    image: Image.Image  # the working image
    logits: np.ndarray  # (C, H, W)
    embedding: np.ndarray  # (C_F, H, W), F divided by theta
    count: float

    @cached_property
    def parts(self) -> np.ndarray:
        """(H, W) uint8, before any refinement."""
        return argmax_channels(self.logits)

    @cached_property
    def foreground(self) -> np.ndarray:
        """(H, W), the paper's Q."""
        return 1 - softmax_channels(self.logits)[0]
