"""The result files of one video: label maps, MOTChallenge tracks and an overlay video."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np
from PIL import Image

from mhp.core.errors import InputError
from mhp.core.parallel import show_progress
from mhp.formats.challenge import PredictionDirectory
from mhp.structures.parsing import Parsing
from mhp.structures.selection import PersonFilter
from mhp.video.decoding import Frame, estimate_frame_count, read_frames
from mhp.video.encoding import write_video
from mhp.video.pipeline import ParseFunction, track_frames
from mhp.visualization.overlay import LINE_HEIGHT, draw_overlay

LEGEND_LINE_COUNT = 4  # a video's size is fixed, so longer legends are cut off

Results = Iterator[tuple[Frame, Parsing]]


@dataclass(frozen=True)
class ClipFiles:
    directory: Path
    id: str

    @property
    def tracks_path(self) -> Path:
        return self.directory / "tracks" / f"{self.id}.txt"

    @property
    def overlay_path(self) -> Path:
        return self.directory / "overlays" / f"{self.id}.mp4"

    def is_complete(self, frame_count: int, overlay: bool) -> bool:
        predictions = PredictionDirectory(self.directory)
        return (
            self.tracks_path.exists()
            and (not overlay or self.overlay_path.exists())
            and all(
                path.exists()
                for index in range(frame_count)
                for path in predictions.get_map_paths(self._get_frame_id(index))
            )
        )

    def write(
        self, source: Path, parse: ParseFunction, person_filter: PersonFilter, overlay: bool
    ) -> tuple[int, list[float]]:
        """Parse the video `source`. Returns its frame count and each track's highest score."""
        predictions = PredictionDirectory(self.directory)
        frame_count, track_scores = 0, dict[int, float]()

        def write_frames(tracks_file: TextIO) -> Results:
            nonlocal frame_count
            results = _select_persons(track_frames(parse, read_frames(source)), person_filter)
            for frame, parsing in show_progress(results, source.name, estimate_frame_count(source)):
                predictions.write_maps(self._get_frame_id(frame_count), parsing)
                frame_count += 1
                for person, track_id in enumerate(_get_track_ids(parsing), 1):
                    score = float(parsing.scores[person - 1])
                    track_scores[track_id] = max(score, track_scores.get(track_id, 0))
                    if box := parsing.box(person):
                        left, top, right, bottom = box
                        tracks_file.write(  # MOTChallenge counts frames and pixels from 1
                            f"{frame_count},{track_id},{left + 1},{top + 1},"
                            f"{right - left},{bottom - top},{score:.4f},-1,-1,-1,{person}\n"
                        )
                yield frame, parsing

        self.tracks_path.parent.mkdir(parents=True, exist_ok=True)
        with self.tracks_path.open("w", newline="\n") as tracks_file:
            results = write_frames(tracks_file)
            if overlay:
                write_video(self.overlay_path, _draw_overlays(results), source, copy_audio=False)
            else:
                deque(results, maxlen=0)
        return frame_count, list(track_scores.values())

    def _get_frame_id(self, index: int) -> str:
        return f"{self.id}/{index:06d}"


def _select_persons(results: Results, person_filter: PersonFilter) -> Results:
    """The filter's point chooses a track in the first frame; the rest applies to each frame."""
    track_id = None
    for frame, parsing in results:
        if person_filter.point and track_id is None:
            track_ids = _get_track_ids(parsing.select(point=person_filter.point))
            if not track_ids:
                raise InputError("the first frame has nobody at --point")
            track_id, person_filter = track_ids[0], replace(person_filter, point=None)
        if track_id is not None:
            parsing = parsing.keep((np.flatnonzero(parsing.track_ids == track_id) + 1).tolist())
        yield frame, parsing.keep(person_filter.find_persons(parsing.persons, parsing.scores))


def _draw_overlays(results: Results) -> Iterator[Frame]:
    size = None
    for frame, parsing in results:
        if size is None:
            blank = draw_overlay(None, Parsing.empty(parsing.parts.shape, parsing.class_names))
            size = blank.width, (blank.height + (LEGEND_LINE_COUNT - 1) * LINE_HEIGHT) // 2 * 2
        canvas = Image.new("RGB", size, "white")
        canvas.paste(draw_overlay(frame.image, parsing))
        yield frame._replace(image=canvas)


def _get_track_ids(parsing: Parsing) -> list[int]:
    assert parsing.track_ids is not None
    return parsing.track_ids.tolist()
