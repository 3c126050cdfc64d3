"""Decode a video file's frames as players display them."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import Interpolation
from PIL import Image

from mhp.core.color import convert_to_srgb
from mhp.core.errors import InputError
from mhp.core.image_io import IMAGE_SUFFIXES, apply_exif_orientation, check_size, read_pages

# Other demuxers, such as those of playlists, would open further files or URLs.
DEMUXERS = "mov,matroska,avi,gif,mpegts,mpeg,flv,asf"
# The EXIF orientation for the signs of a display matrix's upper left 2x2 block.
ORIENTATIONS = {
    **{(-1, 0, 0, 1): 2, (-1, 0, 0, -1): 3, (1, 0, 0, -1): 4, (0, 1, 1, 0): 5},
    **{(0, 1, -1, 0): 6, (0, -1, -1, 0): 7, (0, -1, 1, 0): 8},
}
INTERPOLATION = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
DEFAULT_FPS = 30
DEFAULT_DELAY = Fraction(1, 10)  # browsers show an animation's frames of duration 0 this long
MAX_MISSING_SECONDS = 1  # between the last packet and the duration in the header


class Frame(NamedTuple):
    image: Image.Image  # upright 8-bit sRGB
    time: Fraction  # the presentation time in seconds, strictly increasing
    duration: Fraction = Fraction(0)  # in seconds; 0 if unknown
    pixel_aspect_ratio: Fraction = Fraction(1)  # width over height
    alpha: Image.Image | None = None  # of an image file; `image` is composited over white


@contextmanager
def open_video(path: Path) -> Iterator[InputContainer]:
    try:
        container = av.open(path, options={"format_whitelist": DEMUXERS})
    except av.FFmpegError as error:
        is_os_error = isinstance(error, OSError)
        cause = error.strerror if is_os_error else "not a video file, or its index is missing"
        raise InputError(f"{path}: {cause}") from None
    with container:
        yield container


def get_video_stream(container: InputContainer, path: Path) -> av.VideoStream:
    """The first video stream that is not cover art."""
    for stream in container.streams.video:
        if not stream.disposition & Disposition.attached_pic:
            if stream.codec_context is None:
                raise InputError(f"{path}: no decoder for its video codec")
            check_size((stream.codec_context.height, stream.codec_context.width), path)
            return stream
    raise InputError(f"{path}: no video stream")


def estimate_frame_count(path: Path) -> int | None:
    """The header's frame count, which WebM and MKV lack."""
    with open_video(path) as container:
        return get_video_stream(container, path).frames or None


def read_frames(path: Path) -> Iterator[Frame]:
    """Every frame of a video or an image file. Raises `InputError` where it is damaged."""
    is_image = path.suffix.lower() in IMAGE_SUFFIXES
    return read_image_frames(path) if is_image else _read_video_frames(path)


def read_image_frames(path: Path) -> Iterator[Frame]:
    """Pillow decodes GIFs too, since FFmpeg drops frames without a graphic control extension."""
    time = Fraction(0)
    for page in read_pages(path):
        duration = Fraction(round(page.milliseconds), 1000) or DEFAULT_DELAY
        yield Frame(page.image, time, duration, alpha=page.alpha)
        time += duration


def _read_video_frames(path: Path) -> Iterator[Frame]:
    """Where a stream changes its size, the frames are scaled to the first one's."""
    with open_video(path) as container:
        stream = get_video_stream(container, path)
        interval = 1 / to_fraction(stream.guessed_rate or DEFAULT_FPS)
        time_base = to_fraction(stream.time_base)
        aspect_ratio = to_fraction(stream.sample_aspect_ratio or 1)
        size, time, first_dts = None, None, None
        for frame in _decode_stream(container, stream, path):
            size = size or (frame.width, frame.height)
            ticks = frame.pts
            if container.format.name == "avi":  # it stores no pts, and FFmpeg's can be out of order
                first_dts = frame.dts if first_dts is None else first_dts
                ticks = None if frame.dts is None else frame.dts - (first_dts or 0)
            if time is None:
                time = (ticks or 0) * time_base
            else:  # timestamps can be missing or repeated
                time = max(
                    time + time_base, time + interval if ticks is None else ticks * time_base
                )
            orientation = _get_orientation(frame)
            yield Frame(
                apply_exif_orientation(_convert_frame(frame, size), orientation),
                time,
                (frame.duration or 0) * time_base or interval,
                aspect_ratio if orientation < 5 else 1 / aspect_ratio,
            )
        if time is None:
            raise InputError(f"{path}: no frames")


def to_fraction(value: "av.AVRational | Fraction | int") -> Fraction:
    return Fraction(value.numerator, value.denominator)


def _decode_stream(
    container: InputContainer, stream: av.VideoStream, path: Path
) -> Iterator[av.VideoFrame]:
    end_time = 0.0
    try:
        for packet in container.demux():
            if packet.pts is not None:
                ticks = packet.pts + (packet.duration or 0)
                end_time = max(end_time, ticks * float(packet.time_base))
            if packet.stream and packet.stream.index == stream.index:
                yield from stream.decode(packet)
    except av.FFmpegError:
        raise InputError(f"{path}: damaged or truncated at {end_time:.1f} s") from None
    duration = (container.duration or 0) / av.time_base
    if container.format.name == "avi":  # FFmpeg shortens a truncated AVI's duration
        duration = stream.frames * float(stream.time_base)
    is_duration_exact = container.duration_estimation_method == "stream"
    if is_duration_exact and end_time < duration - MAX_MISSING_SECONDS:
        raise InputError(f"{path}: truncated at {end_time:.1f} s of {duration:.1f} s")


def _convert_frame(frame: av.VideoFrame, size: tuple[int, int]) -> Image.Image:
    has_alpha = any(component.is_alpha for component in frame.format.components)
    pixels = frame.to_ndarray(
        width=size[0],
        height=size[1],
        format="rgba" if has_alpha else "rgb24",
        src_color_range=frame.color_range,
        interpolation=INTERPOLATION,
    )
    image = Image.fromarray(pixels)
    image.info["nclx_profile"] = {
        "color_primaries": frame.color_primaries,
        "transfer_characteristics": frame.color_trc,
    }
    image = convert_to_srgb(image)
    image.info = {}
    return image


def _get_orientation(frame: av.VideoFrame) -> int:
    if (side_data := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1
    block = np.frombuffer(bytes(side_data), np.int32)[[0, 1, 3, 4]]
    return ORIENTATIONS.get(tuple(np.sign(block).tolist()), 1)
