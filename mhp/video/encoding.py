"""Encode frames with the timing of the video that they derive from."""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer, OutputContainer
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from mhp.core.errors import InputError
from mhp.video.containers import MUXERS
from mhp.video.decoding import DEFAULT_FPS, Frame, get_video_stream, open_video, to_fraction

# Without B-frames, packets are in presentation order, which AVI and variable frame rates need.
H264 = "libx264", {"crf": "18", "preset": "veryfast", "bf": "0"}
VP9 = "libvpx-vp9", {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"}
BT709_COLORSPACE = 1  # ITU-T H.273 matrix coefficients


def write_video(path: Path, frames: Iterable[Frame], source: Path, *, copy_audio: bool) -> None:
    """Write a container of the type that `path`'s suffix names.

    Only the time base and, with `copy_audio`, the audio packets come from `source`. Its tags,
    chapters, cover art, subtitles, attachments, data streams and other video streams do not.
    """
    muxer = MUXERS[path.suffix.lower()]
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = iter(frames)
    first_frame = next(frames)
    try:
        with open_video(source) as container, av.open(path, "w", muxer) as output:
            stream = _add_video_stream(output, get_video_stream(container, source), first_frame)
            packets = [_encode_frames(stream, chain([first_frame], frames))]
            if copy_audio and container.streams.audio:
                packets.append(_copy_audio(container, output, source))
            for packet in merge(*packets, key=lambda each: (each.dts or 0) * float(each.time_base)):
                output.mux(packet)
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise InputError(f"{source}: cannot be encoded as {muxer}: {error.strerror}") from None


def _add_video_stream(
    output: OutputContainer, template: av.VideoStream, frame: Frame
) -> av.VideoStream:
    codec, options = VP9 if output.format.name == "webm" else H264
    stream = output.add_stream(codec, template.guessed_rate or DEFAULT_FPS, options)
    assert isinstance(stream, av.VideoStream)
    context, (width, height) = stream.codec_context, frame.image.size
    context.width, context.height = width, height
    # H.264 subsamples chroma only at even sizes.
    context.pix_fmt = "yuv444p" if codec == H264[0] and (width % 2 or height % 2) else "yuv420p"
    stream.time_base = context.time_base = template.time_base
    context.sample_aspect_ratio = frame.pixel_aspect_ratio
    context.colorspace, context.color_range = BT709_COLORSPACE, ColorRange.MPEG
    context.color_primaries, context.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
    return stream


def _encode_frames(stream: av.VideoStream, frames: Iterable[Frame]) -> Iterator[av.Packet]:
    context = stream.codec_context
    time_base = to_fraction(context.time_base)
    durations: dict[int | None, int] = {}  # by pts, for the frames inside the encoder
    for frame in chain(frames, [None]):
        video_frame = None  # flushes the encoder
        if frame:
            video_frame = av.VideoFrame.from_image(frame.image).reformat(
                format=context.pix_fmt, dst_colorspace="ITU709", dst_color_range=ColorRange.MPEG
            )
            video_frame.pts, video_frame.time_base = round(frame.time / time_base), time_base
            durations[video_frame.pts] = round(frame.duration / time_base)
        for packet in stream.encode(video_frame):
            packet.duration = durations.pop(packet.pts, 0)
            yield packet


def _copy_audio(
    container: InputContainer, output: OutputContainer, source: Path
) -> Iterator[av.Packet]:
    """Add the audio streams to `output` at once, and return their packets lazily."""
    # Copied packets get wrong times in AVI, whose header derives them from a block size.
    is_decoded, streams = output.format.name == "avi", {}
    for template in container.streams.audio:
        if (context := template.codec_context) is None:
            continue  # such as a phone's spatial audio, which accompanies an AAC stream
        try:
            if is_decoded:
                stream = output.add_stream("pcm_s16le", context.rate, layout=context.layout)
            else:
                stream = output.add_stream_from_template(template)
        except ValueError as error:
            raise InputError(f"{source}: its audio cannot be copied: {error}") from None
        stream.metadata.clear()
        streams[template.index] = stream
    if not streams:
        raise InputError(f"{source}: its audio cannot be copied: unknown codec")

    def read_packets() -> Iterator[av.Packet]:
        for packet in container.demux(container.streams.audio):
            if not packet.stream or (stream := streams.get(packet.stream.index)) is None:
                continue
            if is_decoded:
                for samples in packet.decode():
                    yield from stream.encode(samples)
            elif packet.size:
                packet.stream, packet.dts = stream, packet.dts or packet.pts or 0
                yield packet

    return read_packets()
