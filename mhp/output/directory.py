"""Parse images and videos into an output directory."""

import math
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from mhp.core.discovery import InputFile
from mhp.core.errors import InputError, format_file_error
from mhp.core.files import compute_hash, write_atomically
from mhp.core.geometry import get_shape
from mhp.core.image_io import count_frames, read_header, read_image
from mhp.core.limits import MAX_PIXELS
from mhp.core.parallel import WeightedSemaphore, map_threaded, show_progress
from mhp.formats.challenge import PredictionDirectory
from mhp.inference.parser import Parser
from mhp.output.cutouts import CutoutOptions
from mhp.output.image_ids import IdAllocator, get_default_id
from mhp.output.journal import Journal, JournalEntry, open_journal
from mhp.output.summary_files import adopt_results, read_parsing, write_coco, write_results
from mhp.structures.parsing import Parsing
from mhp.structures.selection import PersonFilter
from mhp.video.containers import is_video_file


@dataclass
class RunSummary:
    image_count: int = 0
    video_paths: list[Path] = field(default_factory=list)
    person_count: int = 0
    error_count: int = 0
    multi_frame_paths: list[Path] = field(default_factory=list)

    def report_error(self, error: object) -> None:
        self.error_count += 1
        tqdm.write(f"error: {error}", sys.stderr)


@dataclass(frozen=True)
class _StagedResult:
    entry: JournalEntry
    frame_count: int
    staging_directory: Path | None = None  # None if every file is up to date
    outdated_paths: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class OutputDirectory:
    path: Path
    parser: Parser
    overlays: bool = True
    cutouts: CutoutOptions | None = None
    coco: bool = False
    person_filter: PersonFilter = field(default_factory=PersonFilter)
    # Bounds memory, however many cores there are.
    _pixel_semaphore: WeightedSemaphore = field(
        default_factory=lambda: WeightedSemaphore(MAX_PIXELS), init=False
    )

    @property
    def fingerprint(self) -> str:
        """Identifies everything that determines the label maps."""
        if self.person_filter == PersonFilter():
            return self.parser.fingerprint
        return compute_hash([self.parser.fingerprint, self.person_filter.format_options()])

    def add(self, files: list[InputFile]) -> RunSummary:
        """Parse the images that have no current result. A failure is reported and counted."""
        class_names, summary = self.parser.class_names, RunSummary()
        if self.cutouts:
            self.cutouts.format_variant(class_names)  # rejects unknown classes before any work
        with open_journal(self.path, self.fingerprint) as journal:
            adopt_results(journal, class_names)
            try:
                with threadpool_limits(1, user_api="blas"):
                    self._add_images(journal, files, summary)
            finally:
                write_results(journal, class_names)
            if self.coco or (self.path / "coco.json").exists():
                for error in write_coco(journal, class_names):
                    summary.report_error(error)
        return summary

    def _add_images(self, journal: Journal, files: list[InputFile], summary: RunSummary) -> None:
        """Workers write into staging directories; this thread commits them in input order."""

        def create_jobs() -> Iterator[tuple[Path, JournalEntry | OSError]]:
            allocator = IdAllocator(journal, files)
            for file in files:
                try:
                    yield file.path, allocator.create_entry(file)
                except OSError as error:
                    yield file.path, error

        def run_job(
            job: tuple[Path, JournalEntry | OSError],
        ) -> _StagedResult | JournalEntry | Exception:
            path, entry = job
            try:
                if isinstance(entry, OSError) or is_video_file(path):
                    return entry
                return self._stage(journal, path, entry)
            except (InputError, OSError, MemoryError) as error:
                return error.with_traceback(None)  # the frames hold the decoded image

        with closing(map_threaded(run_job, create_jobs())) as results:
            for result, file in zip(
                show_progress(results, "parse", len(files)), files, strict=True
            ):
                try:
                    if isinstance(result, Exception):
                        raise result
                    if isinstance(result, JournalEntry):  # a video has its own workers
                        result = self._stage_video(journal, file.path, result)
                    _commit_result(journal, file, result)
                except (InputError, OSError, MemoryError) as error:
                    summary.report_error(format_file_error(file.path, error))
                    continue
                if result.entry.frame_count:
                    summary.video_paths.append(file.path)
                else:
                    summary.image_count += 1
                summary.person_count += len(result.entry.scores)
                if result.frame_count > 1:
                    summary.multi_frame_paths.append(file.path)

    def _stage(self, journal: Journal, path: Path, entry: JournalEntry) -> _StagedResult:
        """Write the files of one image that are missing or outdated."""
        previous, outdated_paths = journal.get_entry(entry.id), []
        map_paths = journal.predictions.get_map_paths(entry.id)
        is_current = previous is not None and previous.digest == entry.digest
        if previous and is_current:
            entry = replace(entry, scores=previous.scores, cutouts=previous.cutouts)
        else:
            for map_path in filter(journal.files.is_protected, map_paths):
                raise InputError(
                    f"kept {map_path}, which was edited or not written by mhp; "
                    "move it away to parse this new image"
                )
            outdated_paths = journal.files.list_group(previous.id) if previous else []

        overlay_name = f"overlays/{entry.id}.jpg"
        needs_maps = not is_current or journal.count_maps(entry.id) < 2
        needs_overlay = self.overlays and not (is_current and (self.path / overlay_name).exists())
        needs_cutouts = self.cutouts is not None
        variant = self.cutouts.format_variant(self.parser.class_names) if self.cutouts else ""
        if needs_cutouts and (stored := entry.cutouts.get(variant)):
            cutout_paths = [self.path / record["file"] for record in stored["files"]]
            if needs_maps or stored["digest"] != compute_hash(map_paths):
                outdated_paths = cutout_paths
            else:
                needs_cutouts = not all(map(Path.exists, cutout_paths))
        frame_count = count_frames(path)
        if not (needs_maps or needs_overlay or needs_cutouts):
            return _StagedResult(entry, frame_count)

        with self._pixel_semaphore.acquire(math.prod(read_header(path)[0])):
            image = read_image(path)
            staging_directory = journal.files.create_staging_directory()
            if needs_maps:
                parsing = self._parse_image(image)
                entry = replace(entry, scores=parsing.scores.tolist())
                PredictionDirectory(staging_directory).write_maps(entry.id, parsing)
                map_paths = PredictionDirectory(staging_directory).get_map_paths(entry.id)
            else:
                parsing = self._restore_parsing(journal, entry, image, needs_cutouts)
            if needs_overlay:
                with write_atomically(staging_directory / overlay_name) as temporary_path:
                    parsing.plot(image).save(temporary_path, quality=90)
            if self.cutouts and needs_cutouts:
                records = self.cutouts.write_files(staging_directory, entry.id, image, parsing)
                stored = {"digest": compute_hash(map_paths), "files": records}
                entry = replace(entry, cutouts=entry.cutouts | {variant: stored})
        return _StagedResult(entry, frame_count, staging_directory, outdated_paths)

    def _stage_video(self, journal: Journal, path: Path, entry: JournalEntry) -> _StagedResult:
        """Parse the whole video again unless all of its files are current."""
        from mhp.output.clips import ClipFiles  # PyAV and SciPy are slow to import

        previous, outdated_paths = journal.get_entry(entry.id), []
        if previous and previous.frame_count and previous.digest == entry.digest:
            if ClipFiles(self.path, entry.id).is_complete(previous.frame_count, self.overlays):
                entry = replace(entry, scores=previous.scores, frame_count=previous.frame_count)
                return _StagedResult(entry, 1)
        elif previous:
            outdated_paths = journal.files.list_group(previous.id)
        staging_directory = journal.files.create_staging_directory()
        frame_count, scores = ClipFiles(staging_directory, entry.id).write(
            path, self.parser, self.person_filter, self.overlays
        )
        entry = replace(entry, scores=scores, frame_count=frame_count)
        return _StagedResult(entry, 1, staging_directory, outdated_paths)

    def _parse_image(self, image: Image.Image) -> Parsing:
        parsing = self.parser(image)
        return parsing.keep(self.person_filter.find_persons(parsing.persons, parsing.scores))

    def _restore_parsing(
        self, journal: Journal, entry: JournalEntry, image: Image.Image, needs_probabilities: bool
    ) -> Parsing:
        """The stored result. Probabilities are not stored, so they are computed again."""
        stored = read_parsing(journal, entry, self.parser.class_names)
        if stored.parts.shape != get_shape(image):
            raise InputError(f"its label maps are {stored.parts.shape}, not {get_shape(image)}")
        if needs_probabilities:
            parsing = self._parse_image(image)
            # The probabilities do not describe label maps that a user has corrected.
            if np.array_equal(parsing.persons, stored.persons) and np.array_equal(
                parsing.parts, stored.parts
            ):
                return parsing
        return stored


def _commit_result(journal: Journal, file: InputFile, result: _StagedResult) -> None:
    entry, default_id = result.entry, get_default_id(file.name)
    if entry.id != default_id and not journal.get_entry(entry.id):
        tqdm.write(f"{file.path}: its id is {entry.id}; another image has {default_id}", sys.stderr)
    # In this order, an interrupted run never leaves an entry beside another version's files.
    journal.files.remove(result.outdated_paths)
    journal.add(entry)
    if result.staging_directory:
        journal.files.commit(result.staging_directory, entry.id)
