from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mhp.inference.passes import Detection, Window
from mhp.inference.planning import PLANS, plan_crops, plan_first_window, plan_tiles
from tests.fakes import SETTINGS, build_fake_parser, draw_people


def parse_boxes(shape, boxes, quality):
    grouping = SETTINGS.grouping.replace(count="modes")
    parser = build_fake_parser(second_pass=True, grouping=grouping).replace(quality=quality)
    parsing = parser(draw_people(shape, boxes))
    return sorted(map(parsing.box, parsing.person_ids)), parser.backend.batch_shapes


@given(st.integers(1, 10_000), st.integers(1, 10_000), st.sampled_from(list(PLANS)))
def test_tiles_cover_the_image_at_a_bounded_cost(height, width, quality):
    whole = plan_first_window((height, width), PLANS[quality], 518)
    tiles = plan_tiles(whole, [], PLANS[quality], 518)
    assert whole.box == (0, 0, width, height) and len(tiles) <= 70
    is_covered = np.zeros((height // 10, width // 10), bool)
    for (left, top, right, bottom), zoom in tiles or [whole]:
        assert 0 <= left < right <= width and 0 <= top < bottom <= height
        assert max(right - left, bottom - top) * zoom <= 700
        is_covered[top // 10 : bottom // 10, left // 10 : right // 10] = True
    assert is_covered.all()


@pytest.mark.parametrize("quality", ["balanced", "best"])
@pytest.mark.parametrize("offset", range(0, 300, 50))
def test_panorama_gives_each_person_once_wherever_the_tiles_end(offset, quality):
    boxes = [(left + offset, 10, left + offset + 110, 120) for left in (20, 700, 1500)]
    found, _ = parse_boxes((128, 2000), boxes, quality)
    assert np.abs(np.subtract(found, boxes)).max() <= 3


def test_balanced_tiles_a_large_image_unless_somebody_is_certain():
    tiny = (601, 401, 607, 411)  # less than a pixel wide in the first pass
    found, batches = parse_boxes((768, 1024), [(100, 100, 500, 700), tiny], "balanced")
    assert len(found) == len(batches) == 1
    found, _ = parse_boxes((768, 1024), [(600, 400, 614, 424)], "balanced")
    assert np.abs(np.subtract(found, (600, 400, 614, 424))).max() <= 1


@pytest.mark.parametrize(
    ("score", "zoom", "expected"), [(0.9, 0.5, []), (0.4, 0.5, [1]), (0.4, 0.9, [])]
)
def test_unclear_person_is_cropped_where_the_image_has_more_detail(score, zoom, expected):
    source = SimpleNamespace(window=Window((0, 0, 1000, 1000), zoom))
    detection = Detection(source, 1, score, (100, 100, 340, 340), 20_000, False)
    windows = plan_crops([detection], (1000, 1000), PLANS["balanced"], 518)
    assert [window.zoom for window in windows] == expected


def test_crops_of_a_crowd_stay_within_the_budget(monkeypatch):
    monkeypatch.setitem(PLANS, "balanced", replace(PLANS["balanced"], crop_budget=0.5))
    boxes = [(left, 60, left + 8, 76) for left in range(5, 240, 40)]
    _, batches = parse_boxes((128, 250), boxes, "balanced")
    crop_pixels = sum(height * width for _, height, width, _ in batches[1:])
    assert 0 < crop_pixels <= 0.5 * SETTINGS.input_size**2


def test_balanced_crops_only_the_small_person():
    large, small = (100, 100, 500, 700), (803, 301, 841, 379)
    assert len(parse_boxes((768, 1024), [large], "balanced")[1]) == 1
    fast, fast_batches = parse_boxes((768, 1024), [large, small], "fast")
    balanced, batches = parse_boxes((768, 1024), [large, small], "balanced")
    assert (len(fast_batches), len(batches)) == (1, 2)
    fast_error, error = (np.abs(np.subtract(boxes[1], small)).max() for boxes in (fast, balanced))
    assert error <= 1 < fast_error
