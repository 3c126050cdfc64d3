from unittest.mock import patch

import numpy as np
import pytest

from mhp.core.image_io import read_labels
from mhp.inference.parser import Parser
from mhp.video.decoding import read_frames
from tests.cli.test_parse import run_mhp
from tests.video.scenes import BLUE, RED, RectangleParser, draw_frame, write_clip

# The people swap sides between frames 2 and 4.
IMAGES = [draw_frame([(RED, 60 + 8 * index), (BLUE, 108 - 8 * index)]) for index in range(6)]


@pytest.fixture
def parser():
    with patch.object(Parser, "load", return_value=RectangleParser()) as load:
        yield load.return_value


def read_tracks(path):
    return np.loadtxt(path, delimiter=",", ndmin=2)


def list_files(directory):
    return sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*.*"))


def test_parse_writes_maps_tracks_and_overlay(parser, tmp_path):
    times = [0, 100, 150, 300, 400, 700]
    clip = write_clip(tmp_path / "in/my clip.mp4", IMAGES, times)
    assert run_mhp("parse", clip.parent, "--out", tmp_path / "out") == 0
    tracks = read_tracks(tmp_path / "out/tracks/my clip.txt")
    assert tracks[0].tolist() == [1, 1, 61, 13, 14, 40, 0.9, -1, -1, -1, 1]
    assert tracks[-1].tolist() == [6, 1, 101, 13, 14, 40, 0.9, -1, -1, -1, 2]
    assert read_labels(tmp_path / "out/global_tag/my clip/000005.png")[30, 105] == 2
    assert read_labels(tmp_path / "out/global_seg/my clip/000005.png")[14, 105] == 1

    frames = list(read_frames(tmp_path / "out/overlays/my clip.mp4"))
    assert [1000 * frame.time for frame in frames] == times
    first, last = (  # the red person in the right panel, which is 400 pixels wide
        frames[index].image.getpixel((400 + x * 400 // 192, 100))
        for index, x in ((0, 67), (5, 107))
    )
    assert first == pytest.approx(last, abs=10)


def test_parse_skips_current_clip_and_replaces_edited_clip(parser, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", IMAGES)
    for _ in range(2):
        assert run_mhp("parse", tmp_path, "--out", tmp_path, "--coco") == 0
    assert parser.call_count == 6
    (tmp_path / "global_seg/a/000003.png").unlink()
    (tmp_path / "tracks/a.txt").write_text("corrected")
    assert run_mhp("parse", clip, "--out", tmp_path) == 0
    assert len(list_files(tmp_path / "global_seg")) == 6
    assert (tmp_path / "tracks/a.txt").read_text() == "corrected"
    assert run_mhp("parse", write_clip(clip, IMAGES[:2]), "--out", tmp_path) == 0
    assert list_files(tmp_path / "global_seg") == ["a/000000.png", "a/000001.png"]


@pytest.mark.parametrize("order", [1, -1])
def test_clips_and_extracted_frames_get_distinct_paths(order, parser, tmp_path):
    write_clip(tmp_path / "1/a.mp4", IMAGES[:1])
    (tmp_path / "2/a").mkdir(parents=True)
    IMAGES[1].save(tmp_path / "2/a/000000.png")
    (tmp_path / "3").mkdir()
    IMAGES[2].save(tmp_path / "3/a.gif", append_images=IMAGES[4:5])
    for name in "123"[::order]:
        assert run_mhp("parse", tmp_path / name, "--out", tmp_path / "out", "--no-overlays") == 0
    maps = map(read_labels, (tmp_path / "out/global_tag").rglob("*.png"))
    assert sorted(labels[30].astype(bool).argmax() for labels in maps) == [60, 68, 76, 76]


def test_point_follows_one_track(parser, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", IMAGES)
    assert run_mhp("parse", clip, "--out", tmp_path / "out", "--point", "115,30") == 0
    assert read_tracks(tmp_path / "out/tracks/a.txt")[:, 2].tolist() == [109, 101, 93, 85, 77, 69]


def test_damaged_clip_leaves_no_result(parser, tmp_path):
    clip = write_clip(tmp_path / "in/a.mkv", IMAGES * 6)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    write_clip(tmp_path / "in/b.mkv", IMAGES[:1])
    error = run_mhp("parse", tmp_path / "in", "--out", tmp_path / "out")
    assert error == "error: 1 of 2 files could not be parsed"
    assert list_files(tmp_path / "out/global_seg") == ["b/000000.png"]
    assert list_files(tmp_path / "out/overlays") == ["b.mp4"]
