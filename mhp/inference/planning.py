"""The windows that the network sees at each quality."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from mhp.core.geometry import Box, PixelBox, Shape
from mhp.inference.passes import Detection, Window

Quality = Literal["fast", "balanced", "best"]

MAX_ASPECT_RATIO = 2.5  # a longer image is tiled
TILE_OVERLAP = 0.25
MAX_TILES = 64
TILE_GAIN = 2.0  # the magnification of tiles, relative to the first pass
MIN_CERTAIN_SCORE = 0.45
MIN_CLEAR_SCORE = 0.6  # a detection below it can be several people
UNCLEAR_GAIN = 2.0  # on the crop of such a detection, up to the image's own resolution
MIN_FIRST_SIZE = 0.68
MAX_FIRST_ZOOM = 1.25
MAX_ZOOM = 4.0
MIN_ZOOM_GAIN = 1.3  # a person is cropped only if that enlarges them this much
CROP_MARGIN = 0.25  # on each side, relative to the person's size
TRUNCATED_CROP_MARGIN = 0.6
MIN_CROP_MARGIN = 0.06  # relative to `input_size`
PASS_OVERHEAD = 0.03  # the fixed cost of a pass


@dataclass(frozen=True)
class Plan:
    """Sizes are relative to the model's `input_size`, and costs to its square."""

    first_size: float  # the long side of the first pass
    crop_rounds: int = 0
    person_size: float = 0  # crops enlarge the geometric mean of a person's box sides to this
    crop_budget: float = 0  # the cost of all crops, for the first pass and again for each tile
    always_tiles: bool = False  # otherwise a large image is tiled only if every score is low


SINGLE_PASS = Plan(first_size=1)
PLANS: dict[Quality, Plan] = {
    "fast": Plan(first_size=0.76),
    "balanced": Plan(first_size=0.9, crop_rounds=3, person_size=0.25, crop_budget=4),
    "best": Plan(first_size=1, crop_rounds=3, person_size=0.5, crop_budget=20, always_tiles=True),
}


def plan_first_window(shape: Shape, plan: Plan, input_size: int) -> Window:
    size = plan.first_size * input_size
    if plan != SINGLE_PASS:  # enlarging a small image further costs both time and accuracy
        size = min(size, max(MIN_FIRST_SIZE * input_size, MAX_FIRST_ZOOM * max(shape)))
    return Window((0, 0, shape[1], shape[0]), size / max(shape))


def plan_tiles(
    whole: Window, detections: list[Detection], plan: Plan, input_size: int
) -> list[Window]:
    """Overlapping windows over a panorama or a large image, given the first pass's people."""
    shape, size, zoom = whole.shape, whole.zoom * max(whole.shape), 0.0
    if not plan.crop_rounds or max(shape) < 2 * input_size:
        return []
    if plan.always_tiles or all(d.score < MIN_CERTAIN_SCORE for d in detections):
        zoom = TILE_GAIN * whole.zoom
    if max(shape) > MAX_ASPECT_RATIO * min(shape):  # its short side gets the size of a 2:1 image's
        zoom = max(zoom, size / (2 * min(shape)))
    zoom = min(zoom, 1, MAX_TILES * whole.zoom)
    if zoom < MIN_ZOOM_GAIN * whole.zoom:
        return []
    rows, columns = (_split_side(side, 1.25 * size / zoom) for side in shape)
    return [
        Window((left, top, right, bottom), zoom)
        for (top, bottom), (left, right) in product(rows, columns)
    ]


def plan_crops(
    detections: list[Detection], shape: Shape, plan: Plan, input_size: int
) -> list[Window]:
    """Windows around the people who were truncated, small or unclear, in the same order."""
    windows = []
    for detection in detections:
        zoom = min(plan.person_size * input_size / detection.size, MAX_ZOOM)
        if detection.score < MIN_CLEAR_SCORE:
            zoom = max(zoom, min(UNCLEAR_GAIN * zoom, 1))
        source_zoom = detection.source.window.zoom
        if detection.is_truncated or zoom >= MIN_ZOOM_GAIN * source_zoom:
            zoom = max(zoom, source_zoom)
            margin = TRUNCATED_CROP_MARGIN if detection.is_truncated else CROP_MARGIN
            margin = max(margin * detection.size, MIN_CROP_MARGIN * input_size / zoom)
            box = _expand_box(detection.box, margin, shape)
            long_side = max(Window(box, zoom).shape)
            windows.append(Window(box, min(zoom, 1.25 * input_size / long_side)))
    return _merge_windows(windows, input_size)


def compute_cost(window: Window, input_size: int) -> float:
    return window.shape[0] * window.shape[1] * (window.zoom / input_size) ** 2 + PASS_OVERHEAD


def _split_side(side: int, max_length: float) -> list[tuple[int, int]]:
    """The fewest equal, overlapping intervals of at most `max_length` that cover `side`."""
    count = max(1, math.ceil((side / max_length - TILE_OVERLAP) / (1 - TILE_OVERLAP)))
    length = math.ceil(side / (count * (1 - TILE_OVERLAP) + TILE_OVERLAP))
    starts = np.linspace(0, side - length, count, dtype=int).tolist()
    return [(start, start + length) for start in starts]


def _expand_box(box: Box, margin: float, shape: Shape) -> PixelBox:
    left, top = (max(0, math.floor(value - margin)) for value in box[:2])
    right, bottom = (math.ceil(value + margin) for value in box[2:])
    return left, top, min(right, shape[1]), min(bottom, shape[0])


def _merge_windows(windows: list[Window], input_size: int) -> list[Window]:
    """Replace two windows with their union, as long as that is cheaper. The order is kept."""
    merged: list[Window] = []
    for window in windows:
        for index, other in enumerate(merged):
            corners = np.array([window.box, other.box])
            box = (*corners[:, :2].min(axis=0).tolist(), *corners[:, 2:].max(axis=0).tolist())
            union = Window(box, max(window.zoom, other.zoom))
            separate_cost = compute_cost(window, input_size) + compute_cost(other, input_size)
            if compute_cost(union, input_size) <= min(separate_cost, 1):
                merged[index] = union
                break
        else:
            merged.append(window)
    return merged if len(merged) == len(windows) else _merge_windows(merged, input_size)
