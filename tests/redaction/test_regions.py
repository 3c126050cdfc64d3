from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mhp.redaction.bridging import bridge_gaps
from mhp.redaction.regions import find_regions
from mhp.redaction.styles import hide_regions
from mhp.structures.parsing import Parsing
from mhp.structures.probability_map import ProbabilityMap
from tests.video.scenes import CLASS_NAMES

SHAPE = (100, 200)


def create_parsing(*boxes, shape=SHAPE):
    """One person, whose head is the union of (left, top, right, bottom) `boxes`."""
    labels = np.zeros(shape, np.uint8)
    for left, top, right, bottom in boxes:
        labels[top:bottom, left:right] = 1
    return Parsing(labels, labels.copy(), np.ones(1), CLASS_NAMES)


def find_head_regions(*boxes):
    return find_regions(create_parsing(*boxes), [1], True)


def render_mask(regions, shape=SHAPE):
    return np.asarray(hide_regions(Image.new("L", shape[::-1]), regions, "fill", "white")) > 0


@given(st.tuples(*[st.integers(0, 1400)] * 2), st.tuples(*[st.integers(1, 1400)] * 2))
def test_region_covers_head_with_bounded_margin(corner, size):
    shape, (left, top), (right, bottom) = (1401, 1401), corner, np.add(corner, size)
    parsing = create_parsing((left, top, right, bottom), shape=shape)
    mask, margin = render_mask(find_regions(parsing, [1], True), shape), 10 + max(size) // 4
    assert mask[max(0, top - 2) : bottom + 2, left:right].all()
    mask[max(0, top - margin) : bottom + margin, max(0, left - margin) : right + margin] = False
    assert not mask.any()


def test_region_includes_improbable_pixels_and_holes():
    parsing = create_parsing((20, 20, 80, 80))
    parsing.parts[30:70, 30:70] = 2  # such as a hand in front of the face
    values = np.zeros((3, 25, 50), np.uint8)
    values[1, 5:10, 30:35], values[1, 5:10, 40:45] = 77, 1
    parsing = replace(parsing, probability_maps=(ProbabilityMap((0, 0, 200, 100), values),))
    mask = render_mask(find_regions(parsing, [1], True))
    assert mask[20:80, 20:80].all() and mask[20:40, 120:140].all() and not mask[:, 160:].any()


def test_second_head_of_one_person_has_no_owner():
    regions = find_head_regions((10, 10, 40, 40), (42, 10, 45, 20), (100, 10, 120, 30))
    assert [(region.owner, region.size) for region in regions] == [(1, 30), (0, 20)]


@pytest.mark.parametrize("style", ["blur", "pixelate", "fill"])
@pytest.mark.parametrize("side", [24, 600])
def test_style_removes_features_at_any_head_size(style, side):
    """A checkerboard of twelve squares a side stands for eyes, nose and mouth."""
    shape, box = (2 * side, 2 * side), (side // 2, side // 2, 3 * side // 2, 3 * side // 2)
    pattern = (np.indices(shape) // (side // 12)).sum(axis=0) % 2 * 255
    regions = find_regions(create_parsing(box, shape=shape), [1], True)
    result = hide_regions(Image.fromarray(pattern.astype(np.uint8)), regions, style)
    assert np.std(result.crop(box)) < 10
    assert np.array_equal(np.asarray(result)[: side // 8], pattern[: side // 8])


@pytest.mark.parametrize("interval", [0.04, 0.1, 5])
def test_bridging_covers_missed_and_partial_heads(interval):
    boxes = [(10 + 15 * index, 40, 30 + 15 * index, 60) for index in range(10)]
    region_lists = [find_head_regions(box) for box in boxes]
    region_lists[0] = region_lists[3] = region_lists[4] = region_lists[9] = []
    region_lists[6] = find_head_regions((100, 40, 105, 45))
    results = bridge_gaps((index * interval, each) for index, each in enumerate(region_lists))
    for regions, (left, top, right, bottom) in zip(results, boxes, strict=True):
        assert render_mask(regions)[top:bottom, left:right].all()


def test_bridging_ends_after_hold_time():
    frames = [(0.1 * i, find_head_regions((10, 10, 30, 30)) if i == 15 else []) for i in range(30)]
    assert [i for i, regions in enumerate(bridge_gaps(frames)) if regions] == [13, 14, 15, 16, 17]
