import re
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageOps

from mhp.core.errors import InputError
from mhp.video.containers import MUXERS, is_video_file
from mhp.video.decoding import read_frames
from mhp.video.encoding import write_video
from tests.video.scenes import RED, create_texture, draw_frame, write_clip

IMAGES = [draw_frame([(RED, 10 + 6 * index)]) for index in range(6)]


def compute_difference(first, second):
    return np.abs(np.asarray(first, int) - np.asarray(second)).mean()


def read_audio(path):
    """The start time and the samples."""
    with av.open(path) as container:
        frames = list(container.decode(audio=0))
    resampler = av.AudioResampler("fltp")
    arrays = [each.to_ndarray() for frame in frames for each in resampler.resample(frame)]
    return frames[0].time, np.hstack(arrays)


@pytest.mark.parametrize("suffix", MUXERS)
def test_round_trip_keeps_pixels_timing_and_audio(suffix, tmp_path):
    times = [0, 100, 200, 300, 400, 500] if suffix == ".avi" else [0, 40, 300, 330, 900, 1000]
    source = write_clip(tmp_path / f"a{suffix}", IMAGES, times, audio=True)
    frames = list(read_frames(source))
    assert [1000 * (frame.time - frames[0].time) for frame in frames] == times
    write_video(tmp_path / f"b{suffix}", frames, source, copy_audio=True)
    copies = list(read_frames(tmp_path / f"b{suffix}"))
    assert [copy.time for copy in copies] == [frame.time for frame in frames]
    assert copies[-1].duration == frames[-1].duration
    for copy, image in zip(copies, IMAGES, strict=True):
        assert compute_difference(copy.image, image) < 5
    assert copies[0].image.getpixel((17, 30)) == pytest.approx(RED, abs=8)
    (start, samples), expected = read_audio(tmp_path / f"b{suffix}"), read_audio(source)
    assert start == expected[0]
    np.testing.assert_allclose(samples, expected[1], atol=1e-4)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_read_frames_applies_display_matrix(degrees, is_mirrored, tmp_path):
    def configure(_, stream):
        stream.set_display_rotation(degrees, hflip=is_mirrored)

    path = write_clip(tmp_path / "a.mov", IMAGES[:1], configure=configure)
    expected = IMAGES[0].rotate(degrees, expand=True)
    expected = ImageOps.mirror(expected) if is_mirrored else expected
    assert compute_difference(next(read_frames(path)).image, expected) < 2


@pytest.mark.parametrize("suffix", [".mp4", ".webm"])
def test_write_video_keeps_odd_size_and_pixel_aspect_ratio(suffix, tmp_path):
    def configure(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    source = write_clip(tmp_path / f"a{suffix}", [create_texture(0, (63, 33))], configure=configure)
    write_video(tmp_path / f"b{suffix}", read_frames(source), source, copy_audio=True)
    (frame,) = read_frames(tmp_path / f"b{suffix}")
    assert (frame.image.size, frame.pixel_aspect_ratio) == ((63, 33), Fraction(4, 3))


def test_read_frames_decodes_animated_gif(tmp_path):
    IMAGES[0].save(tmp_path / "still.gif")
    IMAGES[0].save(tmp_path / "a.gif", append_images=IMAGES[1:3], duration=[50, 200, 100])
    assert is_video_file(tmp_path / "a.gif") and not is_video_file(tmp_path / "still.gif")
    frames = list(read_frames(tmp_path / "a.gif"))
    assert [100 * frame.time for frame in frames] == [0, 5, 25]
    assert compute_difference(frames[2].image, IMAGES[2]) < 2


def test_repeated_timestamp_does_not_delay_later_frames(tmp_path):
    path = write_clip(tmp_path / "a.webm", IMAGES[:4], [0, 100, 100, 200])
    assert [1000 * frame.time for frame in read_frames(path)] == [0, 100, 101, 200]


def test_read_frames_expands_full_range_video(tmp_path):
    def configure(_, stream):
        stream.codec_context.pix_fmt, stream.codec_context.options = "yuvj420p", {}

    image = Image.new("RGB", (32, 32), (20, 20, 20))
    path = write_clip(tmp_path / "a.avi", [image], codec="mjpeg", configure=configure)
    assert compute_difference(next(read_frames(path)).image, image) < 2


@pytest.mark.parametrize("suffix", MUXERS)
def test_read_frames_rejects_truncated_file(suffix, tmp_path):
    path = write_clip(tmp_path / f"a{suffix}", [create_texture(seed) for seed in range(40)])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(
        InputError, match=rf"{re.escape(str(path))}: .*(truncated|index is missing)"
    ):
        list(read_frames(path))


@pytest.mark.parametrize("content", ["", "text", "ffconcat version 1.0\nfile b.mp4\n"])
def test_read_frames_rejects_other_content(content, tmp_path):
    write_clip(tmp_path / "b.mp4", IMAGES)
    (tmp_path / "a.mp4").write_text(content)
    with pytest.raises(InputError, match="not a video file"):
        list(read_frames(tmp_path / "a.mp4"))
