"""One person's class probabilities, stored at a low resolution."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from mhp.core.geometry import Box, PixelBox


@dataclass(frozen=True, eq=False)
class ProbabilityMap:
    """`values[c]` is 255 times the probability that a pixel shows this person with class `c`."""

    box: Box  # in image pixels
    values: np.ndarray  # (C, h, w) uint8, spanning `box`; row 0 is unused

    def interpolate(
        self, window: PixelBox, class_indices: Sequence[int] | None = None, stride: int = 1
    ) -> np.ndarray:
        """(H, W) float32 in `window`: the classes' total probability, and 0 outside `box`.

        With a `stride`, which must divide the window's left and top, a value stands for a square.
        """
        if stride > 1:
            left, top, right, bottom = (math.ceil(side / stride) for side in window)
            reduced = ProbabilityMap(tuple(np.divide(self.box, stride)), self.values)
            return reduced.interpolate((left, top, right, bottom), class_indices)
        result = np.zeros((window[3] - window[1], window[2] - window[0]), np.float32)
        # The pixels of `window` whose centers lie in `box`.
        left, top = (max(window[i], math.ceil(self.box[i] - 0.5)) for i in (0, 1))
        right, bottom = (min(window[i], math.ceil(self.box[i] - 0.5)) for i in (2, 3))
        if left >= right or top >= bottom:
            return result
        indices = range(len(self.values)) if class_indices is None else class_indices
        total = self.values[sorted(set(indices) - {0})].sum(axis=0, dtype=np.float32)
        scales = np.divide(total.shape[::-1], np.subtract(self.box[2:], self.box[:2]))
        # A border pixel can reach half a pixel past `box`, where Pillow needs source values.
        padding = math.ceil(scales.max())
        source = Image.fromarray(np.pad(np.minimum(total / 255, 1), padding, "edge"))
        corners = (np.array([[left, top], [right, bottom]]) - self.box[:2]) * scales + padding
        size = right - left, bottom - top
        resized = np.asarray(source.resize(size, Image.Resampling.BILINEAR, tuple(corners.flat)))
        result[top - window[1] : bottom - window[1], left - window[0] : right - window[0]] = resized
        return result
