"""Parse a sequence of frames, and link the results."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from PIL import Image

from mhp.core.errors import InputError
from mhp.core.geometry import resize_labels
from mhp.core.image_io import ImageSource, to_rgb_image
from mhp.core.parallel import map_threaded
from mhp.structures.parsing import Parsing
from mhp.video.decoding import DEFAULT_FPS, Frame, read_frames
from mhp.video.detections import Detection, extract_detections
from mhp.video.motion import Thumbnail, estimate_motion
from mhp.video.smoothing import LabelSmoother
from mhp.video.tracking import Tracker

ParseFunction = Callable[[Image.Image], Parsing]
VideoSource = str | os.PathLike[str] | Iterable[ImageSource]


def parse_video(
    parse: ParseFunction, source: VideoSource, fps: float = DEFAULT_FPS, smooth: bool = True
) -> Iterator[Parsing]:
    """A file is read ahead and parsed in threads. An iterable, which may be live, is not."""
    if not 0 < fps < math.inf:
        raise InputError(f"fps is {fps}; expected a positive number")
    if isinstance(source, str | os.PathLike):
        results = track_frames(parse, read_frames(Path(source)), smooth=smooth)
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        interval = 1 / Fraction(fps)
        frames = (Frame(to_rgb_image(image), i * interval) for i, image in enumerate(source))
        results = track_frames(parse, frames, smooth=smooth, read_ahead=False)
    else:
        raise InputError(f"expected a path or an iterable of frames, not {type(source).__name__}")
    return (parsing for _, parsing in results)


def track_frames(
    parse: ParseFunction, frames: Iterable[Frame], *, smooth: bool = True, read_ahead: bool = True
) -> Iterator[tuple[Frame, Parsing]]:
    """Each frame with its `Parsing`, which has `track_ids` and depends on no later frame."""

    def analyze_frame(frame: Frame) -> tuple[Frame, Parsing, Thumbnail, list[Detection]]:
        image, parsing = frame.image, parse(frame.image)
        return frame, parsing, Thumbnail.from_image(image), extract_detections(image, parsing)

    tracker, smoother, previous = Tracker(), LabelSmoother(), None
    map_frames = map_threaded if read_ahead else map
    for frame, parsing, thumbnail, detections in map_frames(analyze_frame, frames):
        shape, motion = thumbnail.pyramid[-1].shape, None
        if previous and previous.colors.shape == thumbnail.colors.shape:
            is_background = resize_labels(parsing.persons, shape) == 0
            motion = estimate_motion(previous, thumbnail, is_background)
            motion = None if motion.is_cut else motion
        track_ids = tracker.assign_ids(parsing, detections, motion, float(frame.time))
        parsing, previous = replace(parsing, track_ids=track_ids), thumbnail
        if smooth:
            parsing = replace(parsing, parts=smoother.smooth_parts(parsing, motion, shape))
        yield frame, parsing
