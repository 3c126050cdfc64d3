"""The file types that are treated as video. This module does not import PyAV."""

from pathlib import Path

from mhp.core.errors import InputError
from mhp.core.image_io import count_frames

# FFmpeg's muxer for each suffix.
MUXERS = {
    **{".mp4": "mp4", ".m4v": "mp4", ".mov": "mov"},
    **{".webm": "webm", ".mkv": "matroska", ".avi": "avi"},
}
VIDEO_SUFFIXES = frozenset(MUXERS)


def is_video_file(path: Path) -> bool:
    """Whether `path` has a video container's suffix, or is an animated GIF."""
    try:
        return path.suffix.lower() in MUXERS or (
            path.suffix.lower() == ".gif" and count_frames(path) > 1
        )
    except InputError:
        return False  # the image reader reports the cause
