"""A mean-field solver that subsamples the image.

Messages are smooth, so a grid of samples replaces the pixels until the last update. That update
is made for single pixels, and only where the samples around them disagree or are uncertain.
"""

import math

import numpy as np

from mhp.postprocessing.crf.energy import Pairwise, get_active_kernels
from mhp.postprocessing.crf.lattice import Lattice
from mhp.postprocessing.kernels import argmax_channels, gather_pixels, softmax_channels
from mhp.serialization.metadata import KernelWeights

MIN_SAMPLES = 4000  # a smaller image keeps more of its pixels
LABEL_PRUNING_MARGIN = 3.0  # a label that trails the best by this much everywhere is pruned
CONVERGENCE_MARGIN = 2.0  # a sample whose lead exceeds all messages by this much is not updated
CONFIDENT_BELIEF = 0.75  # the pixels around a sample with a lower belief get the last update


class MeanField:
    """Solves any number of CRFs on one image, which share its kernels."""

    def __init__(self, pairwise: Pairwise, filter_type: type[Lattice] = Lattice) -> None:
        self.pairwise, self.filter_type = pairwise, filter_type
        self.height, self.width, _ = pairwise.image.shape
        max_stride = math.isqrt(self.height * self.width // MIN_SAMPLES)
        self.stride = max(1, min(max_stride, int(pairwise.settings.spatial_position)))
        rows, columns = (
            (np.arange(0, side, self.stride) + self.stride // 2).clip(max=side - 1)
            for side in (self.height, self.width)
        )
        self.samples = rows[:, None] * self.width + columns
        self._kernels: dict[str, tuple[Lattice, np.ndarray]] = {}

    def solve(self, unary: np.ndarray, weights: KernelWeights) -> np.ndarray:
        kernels = get_active_kernels(weights)
        potentials = gather_pixels(unary, self.samples.ravel())
        margins = potentials.max(axis=0) - potentials
        labels = np.flatnonzero(margins.min(axis=1) < LABEL_PRUNING_MARGIN).astype(np.uint8)
        if len(labels) == 1 or not kernels:
            return argmax_channels(unary)

        candidates = (margins[labels] < sum(kernels.values()) + CONVERGENCE_MARGIN).sum(axis=0)
        previous, beliefs = self._iterate(
            potentials[labels], np.flatnonzero(candidates > 1), kernels
        )
        sample_labels = labels[argmax_channels(beliefs)].reshape(self.samples.shape)
        result = self._expand_samples(sample_labels)
        if self.stride > 1:
            is_uncertain = beliefs.max(axis=0).reshape(self.samples.shape) < CONFIDENT_BELIEF
            pixels = self._find_uncertain_pixels(sample_labels, is_uncertain)
            logits = gather_pixels(unary, pixels)[labels]
            for name, weight in kernels.items():
                logits += weight * self._compute_pixel_messages(name, previous, pixels)
            result.put(pixels, labels[argmax_channels(logits)])
        return result

    def _iterate(
        self, potentials: np.ndarray, active: np.ndarray, kernels: dict[str, float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (L, n) beliefs of the samples before and after the last update."""
        beliefs = softmax_channels(potentials)
        # Only the active samples change, so the messages of the others are summed once.
        constant, terms, converged = potentials.take(active, axis=1), [], beliefs.copy()
        converged[:, active] = 0
        for name, weight in kernels.items():
            lattice, scale = self._get_kernel(name)
            points = lattice.samples[active]
            constant += (
                weight * scale[active] * lattice.sum(converged * scale, lattice.samples, points)
            )
            terms.append((lattice, points, scale[active], weight))

        previous = current = beliefs.take(active, axis=1)
        for _ in range(self.pairwise.settings.iterations):
            logits = constant.copy()
            for lattice, points, scale, weight in terms:
                logits += weight * scale * lattice.sum(current * scale, points, points)
            previous, current = current, softmax_channels(logits)
        converged[:] = beliefs
        converged[:, active], beliefs[:, active] = previous, current
        return converged, beliefs

    def _compute_pixel_messages(
        self, name: str, beliefs: np.ndarray, pixels: np.ndarray
    ) -> np.ndarray:
        lattice, scale = self._get_kernel(name)
        points = lattice.locate(self.pairwise.compute_features(name, pixels))
        values = np.vstack([beliefs * scale, np.ones_like(scale)])
        sums = lattice.sum(values, lattice.samples, points)
        return sums[:-1] / np.sqrt(sums[-1] + 1e-9)

    def _find_uncertain_pixels(self, labels: np.ndarray, is_uncertain: np.ndarray) -> np.ndarray:
        for flags, grid in ((is_uncertain, labels), (is_uncertain.T, labels.T)):
            is_boundary = grid[1:] != grid[:-1]
            flags[1:] |= is_boundary
            flags[:-1] |= is_boundary
        return np.flatnonzero(self._expand_samples(is_uncertain))

    def _expand_samples(self, grid: np.ndarray) -> np.ndarray:
        """Give each pixel the value of its sample."""
        rows = grid.repeat(self.stride, axis=1)[:, : self.width]
        return rows.repeat(self.stride, axis=0)[: self.height]

    def _get_kernel(self, name: str) -> tuple[Lattice, np.ndarray]:
        """The filter K on the samples, and the (n,) diagonal of D^-1/2 that normalizes it."""
        if name not in self._kernels:
            lattice = self.filter_type(self.pairwise.compute_features(name, self.samples.ravel()))
            ones = np.ones((1, self.samples.size), np.float32)
            degrees = lattice.sum(ones, lattice.samples, lattice.samples)[0]
            self._kernels[name] = lattice, 1 / np.sqrt(degrees)
        return self._kernels[name]
