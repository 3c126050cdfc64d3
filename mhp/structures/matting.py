"""Soft alpha and foreground colors along the outline of a mask.

Near the outline, a pixel is modeled as `alpha * foreground + (1 - alpha) * background`, with the
local mean colors of both sides. Alpha is the least-squares solution, pulled toward a prior where
the two sides' colors overlap. The foreground color follows Forte's blur fusion ("Approximate Fast
Foreground Colour Estimation", ICIP 2021). The statistics live on a grid of bounded size, and only
pixels near the outline are solved, a strip of rows at a time.
"""

import math
from collections.abc import Callable

import numpy as np
from PIL import Image
from scipy import ndimage

from mhp.core.geometry import PixelBox

BAND_FRACTION = 1 / 120  # the unknown band's half width, relative to the person's long side
BAND_CELLS = 2  # the minimum of that half width, in grid cells
PRIOR_WEIGHT = 2.0  # times the color variance of both sides
NOISE_VARIANCE = 100.0  # in squared 8-bit levels
ALPHA_MARGIN = 0.1  # alpha this close to 0 or 1 is noise
STRIP_PIXELS = 2**18


def extract_foreground(
    image: Image.Image,
    mask: np.ndarray,
    persons: np.ndarray,
    box: PixelBox,
    person_size: int,
    get_probability: Callable[..., np.ndarray] | None,
) -> Image.Image:
    """The RGBA cut-out of `mask` in `box`. Labeled pixels outside `mask` are fully transparent.

    `get_probability(window, stride=...)` samples the probability of `mask` on a grid.
    """
    stride = max(1, int(person_size * BAND_FRACTION / BAND_CELLS))
    radius = max(BAND_CELLS, round(person_size * BAND_FRACTION / stride))
    margin = 4 * radius * stride
    left, top = (max(0, side - margin) // stride * stride for side in box[:2])
    right, bottom = min(image.width, box[2] + margin), min(image.height, box[3] + margin)
    window = left, top, right, bottom
    colors = np.asarray(image.reduce(stride, window), np.float32)
    coverage = Image.fromarray(mask[top:bottom, left:right] * np.uint8(255)).reduce(stride)
    probability = get_probability(window, stride=stride) if get_probability else None
    band, fields = _estimate_fields(
        colors, np.asarray(coverage) / np.float32(255), probability, radius
    )

    cutout = Image.new("RGBA", (box[2] - box[0], box[3] - box[1]))
    strip_height = math.ceil(STRIP_PIXELS / (right - left))
    grid_columns = (np.arange(box[0], box[2]) - left) // stride
    column_cells = _locate_cells(box[0] - left, box[2] - left, stride, band.shape[1])
    for start in range(box[1], box[3], strip_height):
        stop = min(start + strip_height, box[3])
        region = np.s_[start:stop, box[0] : box[2]]
        pixels = np.array(image.crop((box[0], start, box[2], stop)).convert("RGBA"))
        is_unknown = band[(np.arange(start, stop) - top) // stride][:, grid_columns]
        rows, columns = np.nonzero(is_unknown & (mask[region] | (persons[region] == 0)))
        indices, next_indices, weights = _locate_cells(start - top, stop - top, stride, len(band))
        strip = fields[:, indices] + weights[:, None] * (
            fields[:, next_indices] - fields[:, indices]
        )
        strip = strip.reshape(len(fields), -1)
        indices, next_indices, weights = (each[columns] for each in column_cells)
        samples, next_samples = (
            strip.take(rows * band.shape[1] + each, axis=1) for each in (indices, next_indices)
        )
        samples += weights * (next_samples - samples)
        solved = _solve_pixels(pixels[rows, columns, :3].T.astype(np.float32, "C"), samples).T
        # Transparent pixels are zeroed, so that they hide no other content of the image.
        pixels.view(np.uint32)[..., 0] *= mask[region]
        pixels[rows, columns] = solved
        cutout.paste(Image.fromarray(pixels), (0, start - box[1]))
    return cutout


def _locate_cells(
    start: int, stop: int, stride: int, cell_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For linear interpolation at each pixel: two grid cells, and the second one's weight."""
    positions = ((np.arange(start, stop) + 0.5) / stride - 0.5).clip(0, cell_count - 1)
    indices = positions.astype(int)
    return indices, np.minimum(indices + 1, cell_count - 1), (positions % 1).astype(np.float32)


def _estimate_fields(
    colors: np.ndarray, coverage: np.ndarray, probability: np.ndarray | None, radius: int
) -> tuple[np.ndarray, np.ndarray]:
    """The unknown band, and the (10, h, w) fields that `_solve_pixels` takes."""
    size = 2 * radius + 1
    is_foreground = ndimage.minimum_filter(coverage, size) == 1
    is_background = ndimage.maximum_filter(coverage, size) == 0
    foreground, foreground_variance = _average_colors(colors, is_foreground, coverage, radius)
    background, background_variance = _average_colors(colors, is_background, 1 - coverage, radius)
    prior = coverage
    if probability is not None:
        prior = (ndimage.gaussian_filter(coverage, 0.5) + probability) / 2
        prior = (2 * prior - 0.5).clip(0, 1)
    weight = PRIOR_WEIGHT * (foreground_variance + background_variance) + NOISE_VARIANCE
    # Toward the edges of the band, the bounds on alpha converge on the mask.
    depth = ndimage.gaussian_filter(coverage, radius / 2)
    bounds = np.minimum(prior, (depth - 0.8) / 0.17), np.maximum(prior, (depth - 0.05) / 0.3)
    fields = np.stack([*foreground, *background, prior, weight, *bounds])
    return ~(is_foreground | is_background), fields


def _average_colors(
    colors: np.ndarray, is_certain: np.ndarray, coverage: np.ndarray, radius: int
) -> tuple[np.ndarray, np.ndarray]:
    """One side's local (3, h, w) mean and (h, w) variance."""
    # A thin structure has no certain pixels, and falls back on those that it covers.
    weights = is_certain + np.float32(0.01) * coverage + np.float32(1e-6)
    channels = np.moveaxis(colors, 2, 0)
    moments = np.stack([np.ones_like(weights), (channels**2).sum(axis=0), *channels]) * weights
    moments = ndimage.gaussian_filter(moments, radius, truncate=3, axes=(1, 2))
    mean = moments[2:] / moments[0]
    return mean, np.maximum(moments[1] / moments[0] - (mean**2).sum(axis=0), 0)


def _solve_pixels(colors: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """(4, N) uint8 RGBA from (3, N) image colors and (10, N) samples of the fields."""
    foreground, background, prior, weight, low, high = np.split(samples, [3, 6, 7, 8, 9])
    direction = foreground - background
    projection = ((colors - background) * direction).sum(axis=0)
    alpha = (projection + weight * prior) / ((direction**2).sum(axis=0) + weight)
    alpha = ((alpha - ALPHA_MARGIN) / (1 - 2 * ALPHA_MARGIN)).clip(low, high).clip(0, 1)
    foreground = foreground + alpha * (colors - background - alpha * direction)
    pixels = np.rint(np.vstack([foreground.clip(0, 255), 255 * alpha])).astype(np.uint8)
    return pixels * (pixels[3] > 0)
