"""Optical flow, camera motion and cuts between two frames, estimated on thumbnails.

Points are complex numbers, x + iy, in units of the frame's long side. A similarity transform is
then one multiplication and one addition.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from mhp.core.geometry import Shape, get_shape, resize_image, scale_shape

THUMBNAIL_SIDE = 256
PYRAMID_SIDES = (16, 32, 64, 128, THUMBNAIL_SIDE)
ITERATION_COUNTS = (4, 4, 3, 2, 1)
WINDOW_SIDE = 7  # of Lucas and Kanade's window, in pixels of each level
DAMPING = 2e-3  # keeps the coarser level's flow where a window has no texture
# A cut changes the colors by this many levels on average, and leaves the detail uncorrelated.
MIN_CUT_RESIDUAL, MAX_CUT_CORRELATION = 6, 0.3


@dataclass(frozen=True, eq=False)
class Thumbnail:
    colors: np.ndarray  # (h, w, 3) float32
    pyramid: list[np.ndarray]  # (h, w) float32 luma, coarsest first, with mean 0 and variance 1

    @classmethod
    def from_image(cls, image: Image.Image) -> "Thumbnail":
        shapes = [np.maximum(scale_shape(get_shape(image), side), 2) for side in PYRAMID_SIDES]
        small = resize_image(image, tuple(shapes[-1].tolist()))
        luma = small.convert("F")
        values = np.asarray(luma)
        mean, deviation = values.mean(), values.std() + 4  # exposure changes cancel
        levels = (np.asarray(resize_image(luma, tuple(shape.tolist()))) for shape in shapes)
        return cls(np.asarray(small, np.float32), [(level - mean) / deviation for level in levels])


@dataclass(frozen=True, eq=False)
class Motion:
    flow: np.ndarray  # (h, w) complex: from each pixel of this frame to its previous position
    residual: np.ndarray  # (h, w) mean absolute color difference along the flow, 0 to 255
    zoom: complex  # the camera moves the point p to `zoom * p + pan`
    pan: complex
    is_cut: bool

    def move_points(self, points: np.ndarray) -> np.ndarray:
        """The current positions of points of the previous frame."""
        moved = self.zoom * points + self.pan
        for _ in range(3):  # inverts the backward flow by fixed-point iteration
            moved = points - sample_bilinear(self.flow, moved)
        return moved


def estimate_motion(previous: Thumbnail, current: Thumbnail, is_background: np.ndarray) -> Motion:
    """`is_background` is (h, w): the pixels of `current` that show the camera's motion."""
    flow = _estimate_flow(previous.pyramid, current.pyramid)
    grid = create_grid(flow.shape)
    warped = sample_bilinear(previous.colors, grid + flow)
    residual = np.abs(warped - current.colors) @ np.full(3, 1 / 3, np.float32)

    details = [
        luma - ndimage.uniform_filter(luma, 5) for luma in (warped[..., 1], current.colors[..., 1])
    ]
    # Clipping stops a few strong edges, such as a letterbox's, from deciding the correlation.
    first, second = (detail.clip(-8, 8) for detail in details)
    correlation = (first * second).sum() / (np.sqrt((first**2).sum() * (second**2).sum()) + 1)
    is_cut = residual.mean() > MIN_CUT_RESIDUAL and correlation < MAX_CUT_CORRELATION

    weights = (np.abs(second) + 0.01) * (is_background + 0.01) / (1 + (residual / 8) ** 2)
    zoom, pan = _fit_similarity(*(each[::4, ::4].ravel() for each in (grid + flow, grid, weights)))
    return Motion(flow, residual, zoom, pan, bool(is_cut))


def create_grid(shape: Shape) -> np.ndarray:
    """(h, w) complex: the pixel centers."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return to_points(rows, columns, shape)


def to_points(rows: np.ndarray, columns: np.ndarray, shape: Shape) -> np.ndarray:
    x, y = (((indices + 0.5) / max(shape)).astype(np.float32) for indices in (columns, rows))
    return x + 1j * y


def sample_nearest(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """An (H, W) map's values at `points`, and 0 outside it."""
    height, width = values.shape
    scaled = points * max(height, width)
    rows, columns = np.floor(scaled.imag).astype(int), np.floor(scaled.real).astype(int)
    is_inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    return values[rows * is_inside, columns * is_inside] * is_inside


def sample_bilinear(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """An (H, W) or (H, W, C) map's values at `points`. The border extends outward."""
    height, width = values.shape[:2]
    scaled = points * max(height, width)
    x, y = (scaled.real - 0.5).clip(0, width - 1.001), (scaled.imag - 0.5).clip(0, height - 1.001)
    left, top = np.floor(x), np.floor(y)
    index = (top * width + left).astype(np.intp)
    flat, axes = (
        values.reshape(height * width, *values.shape[2:]),
        (..., *[None] * (values.ndim - 2)),
    )
    corners = [flat.take(index + offset, axis=0) for offset in (0, 1, width, width + 1)]
    upper, lower = (a + (x - left)[axes] * (b - a) for a, b in (corners[:2], corners[2:]))
    return upper + (y - top)[axes] * (lower - upper)


def _estimate_flow(previous_levels: list[np.ndarray], levels: list[np.ndarray]) -> np.ndarray:
    """Dense pyramidal Lucas-Kanade."""

    def average(values: np.ndarray) -> np.ndarray:
        return ndimage.uniform_filter(values, WINDOW_SIDE)

    flow = np.zeros(levels[0].shape, np.complex64)
    for previous, current, count in zip(previous_levels, levels, ITERATION_COUNTS, strict=True):
        grid, side = create_grid(current.shape), max(current.shape)
        flow = sample_bilinear(flow, grid)
        dy, dx = np.gradient(current)
        xx, xy, yy = average(dx * dx) + DAMPING, average(dx * dy), average(dy * dy) + DAMPING
        determinant = xx * yy - xy * xy
        for _ in range(count):
            u, v = flow.real * side, flow.imag * side
            # Solving for each window's whole flow, not for an increment, also smooths it.
            target = dx * u + dy * v + current - sample_bilinear(previous, grid + flow)
            bx, by = average(dx * target + DAMPING * u), average(dy * target + DAMPING * v)
            flow = ((yy * bx - xy * by) + 1j * (xx * by - xy * bx)) / (determinant * side)
    return flow


def _fit_similarity(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[complex, complex]:
    """Iteratively reweighted least squares, so that moving objects have little effect."""
    robust_weights = weights
    for tolerance in (0.02, 0.01, 0.005, 0.002, 0.002):
        source, target = (np.average(each, weights=robust_weights) for each in (sources, targets))
        weighted = robust_weights * (sources - source).conj()
        zoom = (weighted * (targets - target)).sum() / (
            (weighted * (sources - source)).sum() + 1e-9
        )
        pan = target - zoom * source
        robust_weights = weights / (1 + (np.abs(zoom * sources + pan - targets) / tolerance) ** 2)
    return complex(zoom), complex(pan)
