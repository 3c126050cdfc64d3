"""The areas to hide in one image, chosen for recall."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from scipy import ndimage

from mhp.structures.parsing import Parsing

MIN_PROBABILITY = 0.1
MARGIN, MIN_MARGIN_PIXELS = 0.12, 2  # the first is relative to the square root of the area
MAX_MASK_SIDE = 512  # a larger person is sampled with a stride


@dataclass(frozen=True, eq=False)
class Region:
    owner: int  # a person number or a track id; 0 if the region is never spared or bridged
    mask: Image.Image  # mode 1, margin included; a pixel covers `stride` image pixels a side
    stride: int
    origin: complex  # x + iy of the mask's top left corner, in image pixels
    # These describe the largest connected component, without the margin.
    center: complex
    size: int  # its long side
    area: int

    def move_to(self, center: complex) -> "Region":
        return replace(self, origin=self.origin + center - self.center, center=center)


def find_regions(parsing: Parsing, class_indices: Sequence[int], is_head: bool) -> list[Region]:
    """A region for each person who may show one of the classes. Owners are track ids, if any.

    A person has one head, so with `is_head` their distant components get no owner: sparing a
    person then never spares a neighbor whom the network merged with them.
    """
    is_chosen = np.isin(np.arange(256), class_indices)[parsing.parts]
    owners = parsing.person_ids if parsing.track_ids is None else parsing.track_ids.tolist()
    regions = []
    for person, window, stride in _list_windows(parsing):
        persons, is_labeled = (
            each[window][::stride, ::stride] for each in (parsing.persons, is_chosen)
        )
        mask = is_labeled & (persons == person)
        left, top, right, bottom = (
            getattr(s, end) for end in ("start", "stop") for s in window[::-1]
        )
        if parsing.probability_maps:
            probability_map = parsing.probability_maps[person - 1]
            probability = probability_map.interpolate(
                (left, top, right, bottom), class_indices, stride
            )
            mask |= (probability >= MIN_PROBABILITY) & ~is_labeled
        owner = owners[person - 1]
        while mask.any():
            components, _ = ndimage.label(mask)
            is_largest = components == np.bincount(components[mask]).argmax()
            region_mask = mask
            if is_head:
                is_near = ndimage.distance_transform_edt(~is_largest) <= _get_margin(
                    is_largest, stride
                )
                region_mask = mask & np.isin(components, components[is_near])
            regions.append(
                _build_region(owner, region_mask, is_largest, stride, complex(left, top))
            )
            mask, owner = mask & ~region_mask, 0
    return regions


def _list_windows(parsing: Parsing) -> Iterator[tuple[int, tuple[slice, slice], int]]:
    """Each person's number, a window with their pixels and probabilities, and its stride."""
    height, width = parsing.persons.shape
    windows = ndimage.find_objects(parsing.persons, len(parsing.scores))
    for person, window in zip(parsing.person_ids, windows, strict=False):
        boxes = [parsing.probability_maps[person - 1].box] if parsing.probability_maps else []
        if window:
            boxes.append((window[1].start, window[0].start, window[1].stop, window[0].stop))
        if boxes:
            left, top = (max(0, math.floor(value)) for value in np.min(boxes, axis=0)[:2])
            right, bottom = (math.ceil(value) for value in np.max(boxes, axis=0)[2:])
            stride = math.ceil(max(right - left, bottom - top) / MAX_MASK_SIDE)
            rows = slice(top - top % stride, min(bottom, height))
            yield person, (rows, slice(left - left % stride, min(right, width))), stride


def _get_margin(mask: np.ndarray, stride: int) -> float:
    """In pixels of `mask`. With a stride, one more covers the image pixels between samples."""
    return MARGIN * math.sqrt(mask.sum()) + MIN_MARGIN_PIXELS / stride + (stride > 1)


def _build_region(
    owner: int, mask: np.ndarray, is_largest: np.ndarray, stride: int, origin: complex
) -> Region:
    margin = _get_margin(is_largest, stride)
    padding, (window,) = math.ceil(margin), ndimage.find_objects(mask.view(np.uint8))
    is_covered = ndimage.distance_transform_edt(~np.pad(mask[window], padding)) <= margin
    rows, columns = np.nonzero(is_largest)
    return Region(
        owner,
        Image.fromarray(ndimage.binary_fill_holes(is_covered)),
        stride,
        origin + stride * complex(window[1].start - padding, window[0].start - padding),
        origin + stride * complex(columns.mean(), rows.mean()),
        stride * int(max(np.ptp(rows), np.ptp(columns)) + 1),
        stride**2 * len(rows),
    )
