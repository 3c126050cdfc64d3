from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest

from mhp.core.errors import InputError
from mhp.structures.parsing import Parsing
from mhp.video.detections import extract_detections
from mhp.video.motion import Thumbnail, estimate_motion
from mhp.video.pipeline import parse_video
from mhp.video.tracking import Tracker
from tests.fakes import build_fake_parser, draw_people
from tests.video.scenes import (
    BLUE,
    CLASS_NAMES,
    GREEN,
    RED,
    RectangleParser,
    create_texture,
    draw_frame,
    write_clip,
)


def track_images(images, fps=5):
    """Each frame's ids, from left to right."""
    return [each.track_ids.tolist() for each in parse_video(RectangleParser(), images, fps)]


def estimate_image_motion(first, second):
    previous, current = map(Thumbnail.from_image, (first, second))
    return estimate_motion(previous, current, np.ones(current.colors.shape[:2], bool))


def test_estimate_motion_recovers_zoom_and_pan():
    image = create_texture(size=(96, 64)).resize((384, 256))
    motion = estimate_image_motion(image, image.resize((384, 256), box=(18, 4, 378, 244)))
    assert motion.zoom == pytest.approx(384 / 360, abs=0.005)
    assert motion.pan == pytest.approx(-(18 + 4j) / 360, abs=0.003)
    assert motion.move_points(np.array([(198 + 124j) / 384]))[0] == pytest.approx(
        (192 + 128j) / 384, abs=0.003
    )


def test_exposure_change_is_not_a_cut():
    image = create_texture()
    assert not estimate_image_motion(image, image.point(lambda level: level // 2)).is_cut


def test_ids_survive_crossing():
    ids = track_images(draw_frame([(RED, 40 + 7 * i), (BLUE, 138 - 7 * i)]) for i in range(15))
    assert ids == [[1, 2]] * 7 + [[2]] + [[2, 1]] * 7


def test_ids_of_identical_people_follow_motion():
    def draw_passing(index):
        image = draw_frame([(RED, 30 + 8 * index)], create_texture(size=(192, 96)), top=4)
        return draw_frame([(RED, 146 - 8 * index)], image, top=48)

    ids = track_images(map(draw_passing, range(15)))
    assert ids == [[1, 2]] * 8 + [[2, 1]] * 7


@pytest.mark.parametrize(
    ("hidden_count", "color", "expected"), [(10, RED, 1), (10, GREEN, 2), (20, RED, 2)]
)
def test_hidden_person_keeps_id_until_timeout(hidden_count, color, expected):
    images = [draw_frame([(RED, 10 + 4 * index)]) for index in range(4)]
    images += [draw_frame([])] * hidden_count + [draw_frame([(color, 26 + 4 * hidden_count)])]
    assert track_images(images)[-1] == [expected]


def test_person_regains_id_after_unrecognizable_frames():
    colors = [RED] * 6 + [None] * 2 + [GREEN] * 3
    parsing = RectangleParser()(draw_frame([(RED, 50)]))
    parsings = iter(parsing if color else Parsing.empty((64, 192), CLASS_NAMES) for color in colors)
    images = [draw_frame([(color, 50)] if color else []) for color in colors[:9]]
    images += [draw_frame([(RED, 50), (GREEN, 58)])] * 2  # the new track matches better
    ids = [each.track_ids.tolist() for each in parse_video(lambda _: next(parsings), images, 10)]
    assert ids[8:] == [[2], [1], [1]]


def test_ids_survive_fast_pan():
    scene = draw_frame(
        [(RED, 150), (RED, 170), (RED, 190)], create_texture(size=(96, 16)).resize((384, 64))
    )
    images = [scene.crop((left, 0, left + 192, 64)) for left in range(20, 140, 15)]
    assert track_images(images) == [[1, 2, 3]] * 8


def test_cut_starts_new_ids():
    images = [draw_frame([(RED, 50)], create_texture(seed)) for seed in (0, 0, 1, 1)]
    assert track_images(images) == [[1], [1], [2], [2]]


def test_tracker_counts_past_254_and_forgets_old_tracks():
    image = draw_frame([(RED, 20 * index) for index in range(9)])
    parsing, tracker = RectangleParser()(image), Tracker()
    detections = extract_detections(image, parsing)
    for time in range(40):
        track_ids = tracker.assign_ids(parsing, detections, None, time)
    assert track_ids.tolist() == list(range(352, 361)) and len(tracker.tracks) == 9


def test_person_without_pixels_gets_an_id():
    def parse(image):
        return replace(RectangleParser()(image), scores=np.array([0.9, 0.1]))

    results = parse_video(parse, [draw_frame([(RED, 50)])] * 2)
    assert [each.track_ids.tolist() for each in results] == [[1, 2], [1, 3]]


def test_smoothing_removes_flicker_and_follows_motion():
    scene = draw_frame([(RED, 90)], create_texture(size=(256, 128)), top=50)
    images = [scene.crop((3 * i, 3 * i, 3 * i + 192, 3 * i + 96)) for i in range(10)]
    expected = list(map(RectangleParser(), images))
    inputs = list(expected)
    for index in (3, 6, 7, 8, 9):  # one frame of flicker, then a lasting change
        inputs[index] = replace(inputs[index], parts=inputs[index].parts.clip(max=1))
    remaining = iter(inputs)
    results = list(parse_video(lambda _: next(remaining), images))
    errors = [(a.parts != b.parts).sum() for a, b in zip(results, expected, strict=True)]
    assert (inputs[3].parts != expected[3].parts).sum() == 392
    assert max(errors[:6]) < 40
    assert np.array_equal(results[8].parts, inputs[8].parts)
    assert all(np.array_equal(a.persons, b.persons) for a, b in zip(results, inputs, strict=True))


def test_parse_video_does_not_read_ahead_of_a_camera():
    counter, buffer = count(), np.zeros((64, 192, 3), np.uint8)

    def read_camera():
        while True:
            buffer[:] = draw_frame([(RED, 10 + next(counter))])
            yield buffer

    results = list(islice(parse_video(RectangleParser(), read_camera()), 3))
    assert [each.box(1)[0] for each in results] == [10, 11, 12] and next(counter) == 3


@pytest.mark.parametrize("size", [(1, 1), (500, 1), (3, 400)])
def test_parse_video_accepts_degenerate_and_changing_sizes(size):
    images = [
        draw_frame([(RED, 50)]),
        *[create_texture().resize(size)] * 2,
        draw_frame([(RED, 50)]),
    ]
    assert track_images(images) == [[1], [], [], [2]]


def test_parser_parses_video_file(tmp_path):
    images = [draw_people((64, 96), [(8 + 4 * index, 8, 40 + 4 * index, 56)]) for index in range(3)]
    results = list(build_fake_parser().parse_video(write_clip(tmp_path / "a.mkv", images)))
    assert [each.track_ids[each.persons[40, 30] - 1] for each in results] == [1, 1, 1]


@pytest.mark.parametrize(("source", "fps"), [(7, 30), ([], 0), ([None], 30), ("absent.mp4", 30)])
def test_parse_video_rejects_bad_input(source, fps):
    with pytest.raises(InputError):
        list(parse_video(lambda _: Parsing.empty((1, 1), ("background",)), source, fps))
