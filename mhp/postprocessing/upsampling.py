"""Upsampling of label maps from the working frame to the image's, by a weighted local vote.

With a guide this is joint bilateral upsampling (Kopf et al., 2007), so outlines follow the
image's edges at its full resolution. Without one they are smooth splines.
"""

from typing import NamedTuple

import numpy as np

from mhp.core.geometry import PixelBox, Shape
from mhp.postprocessing.kernels import compile_kernel

SNAP_RADIUS = 5  # in working pixels: how far an outline can move toward an edge
UPSAMPLING_RADIUS = 2
MIN_COLOR_WEIGHT = 0.02  # where no color is similar, position decides


class Guide(NamedTuple):
    working_image: np.ndarray  # (h, w, 3) uint8
    image: np.ndarray  # (H, W, 3) uint8, of the output's size
    color_sigma: float  # in 8-bit levels


def upsample_label_maps(
    parts: np.ndarray, persons: np.ndarray, shape: Shape
) -> tuple[np.ndarray, np.ndarray]:
    output = np.zeros((2, *shape), np.uint8)
    paint_label_maps(parts, persons, output, (0, 0, shape[1], shape[0]))
    return output[0], output[1]


def paint_label_maps(
    parts: np.ndarray,
    persons: np.ndarray,
    output: np.ndarray,
    box: PixelBox,
    guide: Guide | None = None,
) -> None:
    """Draw the people of two working maps over `box` of the (2, H, W) parts and persons."""
    if guide:  # the wide vote is affordable in the working frame only
        height, width = parts.shape
        snapped, whole = np.zeros((2, height, width), np.uint8), (0, 0, width, height)
        working_guide = guide._replace(image=guide.working_image)
        _paint_votes(parts, persons, snapped, whole, working_guide, SNAP_RADIUS)
        parts, persons = snapped
    left, top, right, bottom = box
    if parts.shape == (bottom - top, right - left):
        np.copyto(output[:, top:bottom, left:right], [parts, persons], where=persons > 0)
    else:
        _paint_votes(parts, persons, output, box, guide, UPSAMPLING_RADIUS)


def _paint_votes(
    parts: np.ndarray,
    persons: np.ndarray,
    output: np.ndarray,
    box: PixelBox,
    guide: Guide | None,
    radius: int,
) -> None:
    left, top, right, bottom = box
    pairs = np.pad((persons.astype(np.int32) << 8 | parts) * (persons > 0), radius, mode="edge")
    rows, columns = (
        _compute_taps(source, target, radius, is_spline=guide is None)
        for source, target in zip(parts.shape, (bottom - top, right - left), strict=True)
    )
    colors = image = np.zeros((0, 0, 3), np.uint8)
    color_weights = np.zeros(0)
    if guide:
        colors = np.pad(guide.working_image, ((radius, radius), (radius, radius), (0, 0)), "edge")
        distances = np.arange(3 * 255 + 1) / (3 * guide.color_sigma)  # by the L1 distance
        image, color_weights = guide.image, np.exp(-(distances**2) / 2) + MIN_COLOR_WEIGHT
    image = image.view()
    image.flags.writeable = False  # one array type, so that the kernel compiles once
    is_mixed = _find_mixed_windows(pairs, 2 * radius)
    _vote(pairs, is_mixed, *rows, *columns, colors, image, color_weights, output, top, left)


def _find_mixed_windows(values: np.ndarray, size: int) -> np.ndarray:
    """For each window's top left corner, whether the window holds several values."""
    changes = (values[1:, 1:] != values[:-1, 1:]) | (values[1:, 1:] != values[1:, :-1])
    changes |= values[:-1, :-1] != values[1:, :-1]
    for _ in range(size - 2):
        changes = changes[1:] | changes[:-1]
        changes = changes[:, 1:] | changes[:, :-1]
    return changes


def _compute_taps(
    source: int, target: int, radius: int, is_spline: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each target pixel, its first padded source pixel and the weights from there on."""
    centers = (np.arange(target) + 0.5) * source / target - 0.5
    distances = np.abs(np.arange(1 - radius, radius + 1) - centers[:, None] % 1)
    if is_spline:  # the cubic B-spline
        weights = (2 - distances) ** 3 - 4 * (1 - distances).clip(min=0) ** 3
    else:
        weights = np.exp(-((distances / (0.7 * radius)) ** 2) / 2)
    return np.floor(centers).astype(np.int64) + 1, weights


@compile_kernel
def _vote(
    pairs: np.ndarray,
    is_mixed: np.ndarray,
    tops: np.ndarray,
    row_weights: np.ndarray,
    lefts: np.ndarray,
    column_weights: np.ndarray,
    colors: np.ndarray,
    image: np.ndarray,
    color_weights: np.ndarray,
    output: np.ndarray,
    first_row: int,
    first_column: int,
) -> None:
    votes, size = np.zeros(1 << 16), row_weights.shape[1]
    for y in range(len(tops)):
        top, row = tops[y], first_row + y
        for x in range(len(lefts)):
            left, column = lefts[x], first_column + x
            winner = pairs[top, left]
            if is_mixed[top, left]:
                max_votes = 0.0
                for i in range(size):
                    for j in range(size):
                        weight = row_weights[y, i] * column_weights[x, j]
                        if len(color_weights):
                            distance = 0
                            for channel in range(3):
                                color = np.int64(colors[top + i, left + j, channel])
                                distance += abs(color - image[row, column, channel])
                            weight *= color_weights[distance]
                        pair = pairs[top + i, left + j]
                        votes[pair] += weight
                        if votes[pair] > max_votes:
                            winner, max_votes = pair, votes[pair]
                for i in range(size):
                    for j in range(size):
                        votes[pairs[top + i, left + j]] = 0
            if winner:
                output[0, row, column], output[1, row, column] = winner & 255, winner >> 8
