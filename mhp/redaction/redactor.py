"""Redact one image or video."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, get_args

from PIL import Image

from mhp.core.errors import InputError
from mhp.core.image_io import ImageSource, to_rgb_image
from mhp.core.labels import get_class_indices
from mhp.core.parallel import show_progress
from mhp.inference.parser import Parser
from mhp.redaction.bridging import TimedRegions, bridge_gaps
from mhp.redaction.image_files import is_animation, reveal_transparent_content, write_image_file
from mhp.redaction.regions import Region, find_regions
from mhp.redaction.styles import Style, hide_regions
from mhp.structures.parsing import Parsing
from mhp.structures.selection import PersonFilter
from mhp.video.containers import VIDEO_SUFFIXES
from mhp.video.decoding import Frame, estimate_frame_count, read_frames, read_image_frames
from mhp.video.encoding import write_video
from mhp.video.pipeline import track_frames

HEAD_CLASSES = ("head", "face", "hair", "hat", "cap/hat", "helmet", "sunglasses", "eyewear")


class KeepPoint(NamedTuple):
    """A pixel of a person to spare, in the displayed image."""

    x: float
    y: float
    frame: int = 0  # the index of a frame or a page


class Redactor:
    """Hides `classes`, or heads by default; `["all"]` stands for whole people.

    It uses the parser's quality, every detection whatever its score, and the first of the
    parser's label sets that has all of `classes`.
    """

    def __init__(
        self, parser: Parser, classes: Sequence[str] | None = None, style: Style = "blur"
    ) -> None:
        if style not in get_args(Style):
            raise InputError(f"style is {style!r}; expected blur, pixelate or fill")
        classes = [classes] if isinstance(classes, str) else classes
        labels, self.classes = _resolve_classes(parser, classes)
        self.parser, self.style = parser.replace(labels=labels, min_score=0), style

    def redact_image(
        self, image: ImageSource, keep_at: Iterable[tuple[float, float]] = ()
    ) -> Image.Image:
        """An RGB copy without metadata, in which the people at `keep_at` are spared."""
        image = to_rgb_image(image)
        regions = self._find_page_regions(image, [KeepPoint(*point) for point in keep_at], 0)
        redacted = hide_regions(image, regions, self.style)
        redacted.info = {}
        return redacted

    def redact_file(self, source: Path, target: Path, keep_at: Sequence[KeepPoint] = ()) -> bool:
        """Write `target` in the format of `source`. Returns whether anything was hidden.

        The first pass finds the regions and the second hides them, since a frame's regions depend
        on later frames. Regions wait in a temporary file, so memory is independent of the length.
        """
        is_video = source.suffix.lower() in VIDEO_SUFFIXES
        is_tracked, has_regions = is_video or is_animation(source), False
        with tempfile.TemporaryFile() as spool:
            frame_count, spared_ids = self._spool_regions(source, is_tracked, keep_at, spool)
            for point in keep_at:
                if point.frame >= frame_count:
                    raise InputError(f"no frame {point.frame}: it has {frame_count}, from 0")

            def hide_frames() -> Iterator[Frame]:
                nonlocal has_regions
                stored = _read_spool(spool, spared_ids)
                region_lists = bridge_gaps(stored) if is_tracked else (each for _, each in stored)
                for frame in _read_source(source):
                    if (regions := next(region_lists, None)) is None:
                        raise InputError("the file changed while it was being redacted")
                    has_regions |= bool(regions)
                    yield frame._replace(
                        image=hide_regions(frame.image, regions, self.style),
                        alpha=frame.alpha
                        and hide_regions(frame.alpha, regions, self.style, "white"),
                    )

            if is_video:
                write_video(target, hide_frames(), source, copy_audio=True)
            else:
                write_image_file(target, hide_frames(), source)
        return has_regions

    def _spool_regions(
        self, source: Path, is_tracked: bool, keep_at: Sequence[KeepPoint], spool: IO[bytes]
    ) -> tuple[int, set[int]]:
        """Returns the frame count and the track ids to spare."""
        frames = map(reveal_transparent_content, _read_source(source))
        frame_count, spared_ids = 0, set()
        if is_tracked:
            total = (
                estimate_frame_count(source) if source.suffix.lower() in VIDEO_SUFFIXES else None
            )
            results = track_frames(self.parser, frames, smooth=False)
            for frame, parsing in show_progress(results, source.name, total):
                spared_ids |= _find_spared_owners(parsing, keep_at, frame_count)
                pickle.dump((float(frame.time), self._find_regions(parsing)), spool)
                frame_count += 1
        else:
            for frame in frames:
                pickle.dump((0, self._find_page_regions(frame.image, keep_at, frame_count)), spool)
                frame_count += 1
        return frame_count, spared_ids

    def _find_page_regions(
        self, image: Image.Image, keep_at: Sequence[KeepPoint], index: int
    ) -> list[Region]:
        parsing = self.parser(image)
        spared = _find_spared_owners(parsing, keep_at, index)
        return [region for region in self._find_regions(parsing) if region.owner not in spared]

    def _find_regions(self, parsing: Parsing) -> list[Region]:
        class_indices = get_class_indices(self.classes, parsing.class_names)
        return find_regions(parsing, class_indices, set(self.classes) <= set(HEAD_CLASSES))


def _read_source(path: Path) -> Iterator[Frame]:
    """Only a container that can be written is read as video."""
    return read_frames(path) if path.suffix.lower() in VIDEO_SUFFIXES else read_image_frames(path)


def _resolve_classes(parser: Parser, classes: Sequence[str] | None) -> tuple[str | None, list[str]]:
    """The label set to parse with, and the names of its classes to hide."""
    label_sets = {parser.labels: parser.class_names} | parser.label_sets
    if classes and "all" in classes:
        return parser.labels, list(parser.class_names[1:])
    for labels, class_names in label_sets.items():
        if classes and set(classes) <= set(class_names[1:]):
            return labels, list(classes)
        if not classes and {"head", "face"} & set(class_names):
            return labels, [name for name in class_names if name in HEAD_CLASSES]
    known = dict.fromkeys(name for names in label_sets.values() for name in names[1:])
    unknown = [name for name in classes or ["head"] if name not in known]
    if unknown:
        raise InputError(f"no class {unknown[0]!r}; the classes are all, {', '.join(known)}")
    raise InputError(f"no label set has all of {', '.join(classes or [])}; see `mhp labels`")


def _find_spared_owners(parsing: Parsing, points: Iterable[KeepPoint], index: int) -> set[int]:
    owners = set()
    for x, y, frame in points:
        if frame == index:
            persons = PersonFilter(point=(x, y)).find_persons(parsing.persons, parsing.scores)
            if not persons:
                raise InputError(f"nobody to keep at {x:g},{y:g} in frame {frame}")
            track_ids = parsing.track_ids
            owners.add(persons[0] if track_ids is None else int(track_ids[persons[0] - 1]))
    return owners


def _read_spool(spool: IO[bytes], spared_ids: set[int]) -> Iterator[TimedRegions]:
    spool.seek(0)
    with suppress(EOFError):
        while True:
            time, regions = pickle.load(spool)  # this process wrote the unnamed file
            yield time, [region for region in regions if region.owner not in spared_ids]
