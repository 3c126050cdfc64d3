"""Match directories of predictions with a data set's split."""

import sys
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from mhp.core.errors import InputError
from mhp.core.geometry import Shape
from mhp.core.image_io import read_header
from mhp.core.parallel import get_thread_count, map_threaded, show_progress
from mhp.data.classes import read_classes
from mhp.data.ground_truth import GroundTruth, make_size_error, read_ground_truth
from mhp.data.layouts import DatasetIndex, ImageRecord, find_dataset
from mhp.data.listing import normalize_name
from mhp.data.orientation import orient_masks
from mhp.evaluation.mapping import MappingFile
from mhp.evaluation.matching import Match, match_images
from mhp.evaluation.metrics import Outcomes, SummaryMetrics
from mhp.formats.challenge import PredictionDirectory
from mhp.structures.parsing import Parsing

MAX_CHUNK_SIZE = 64  # images in one thread's task
MIN_THREADED_PIXELS = 400_000
SUMMARY_BATCH_SIZE = 256  # images whose matches `summarize_directories` holds at once


def open_split(root: Path, split: str) -> DatasetIndex:
    """Index a data set whose `split` is labeled and has no missing files."""
    dataset = find_dataset(root)
    if dataset.errors[split]:
        raise InputError(dataset.errors[split][0])
    if split not in dataset.splits:
        raise InputError(f"{root}: no split {split!r}; give --split {' or '.join(dataset.splits)}")
    if not dataset.is_labeled(split):
        raise InputError(f"{root}: the {split} split has no labels to score against")
    orient_masks(dataset, [split])
    return dataset


def match_directories(
    dataset: DatasetIndex, split: str, paths: list[Path], mapping: MappingFile | None = None
) -> list[list[Match]]:
    """For each directory, the match of each image."""
    matches = list(_match_split(dataset, split, paths, mapping))
    return [matches[index :: len(paths)] for index in range(len(paths))]


def summarize_directories(
    dataset: DatasetIndex, split: str, paths: list[Path]
) -> list[SummaryMetrics]:
    """Each directory's summary metrics, without keeping the matches."""
    matches = _match_split(dataset, split, paths, None)
    batches: list[list[Outcomes]] = [[] for _ in paths]
    while batch := list(islice(matches, SUMMARY_BATCH_SIZE * len(paths))):
        for index, outcomes in enumerate(batches):
            outcomes.append(Outcomes.from_matches(batch[index :: len(paths)]))
    return [SummaryMetrics(Outcomes.concatenate(outcomes)) for outcomes in batches]


class _PredictionReader:
    """Reads the predictions for a split, in the classes that are scored."""

    def __init__(
        self, path: Path, dataset: DatasetIndex, split: str, mapping: MappingFile | None
    ) -> None:
        self.directory, records = PredictionDirectory(path), dataset.splits[split]
        self.results = self.directory.read_results()
        self.ids = {normalize_name(id_): id_ for id_ in self.results}
        self.unlisted_counts: dict[str, int] = {}  # people in `global_tag` alone, by id
        if missing := [record.id for record in records if record.id not in self.ids]:
            ids = ", ".join(missing[:10]) + (", ..." if len(missing) > 10 else "")
            message = f"{self.directory.results_file}: no line for {len(missing)} images: {ids}"
            if nested := [id_ for id_ in self.ids if id_.endswith(f"/{missing[0]}")]:
                message += f"; it has {nested[0]}, so parse the images' directory, not its parent"
            raise InputError(message)

        classes_file, self.class_names = self.directory.classes_file, dataset.class_names
        self.mapping = None
        if mapping or classes_file.is_file():
            self.class_names = read_classes(classes_file)
        elif not records[0].has_parts:  # only the people are scored, so any labels are valid
            self.class_names = tuple(map(str, range(256)))
        if mapping:
            targets = mapping.map_data(dataset.class_names).target_names
            self.mapping = mapping.map_predictions(self.class_names, targets)
        elif records[0].has_parts and self.class_names[1:] != dataset.class_names[1:]:
            raise InputError(
                f"{classes_file}: not the classes of {dataset.root}; "
                "parse with the data set's --labels, or give --mapping"
            )

    def read_parsing(self, record: ImageRecord, shape: Shape) -> Parsing:
        id_ = self.ids[record.id]
        parsing = self.directory.read(
            id_, self.results[id_], self.class_names, self.unlisted_counts
        )
        if parsing.parts.shape != shape:
            path = self.directory.get_map_paths(id_)[0]
            raise make_size_error(path, parsing.parts.shape, "its ground truth", shape)
        if not self.mapping:
            return parsing
        parts = self.mapping.to_lookup_table().take(parsing.parts)
        persons = parsing.persons * (parts > 0)
        return Parsing(parts, persons, parsing.scores, self.mapping.target_names)

    def report_unlisted_people(self) -> None:
        """The format lets `results.txt` omit people, but omitting all of them is a mistake."""
        if not self.unlisted_counts:
            return
        message = (
            f"{self.directory.results_file}: omits {sum(self.unlisted_counts.values())} people "
            f"that global_tag has, first in {min(self.unlisted_counts)}"
        )
        if not any(self.results.values()):
            raise InputError(f"{message}; write each line as ID PERSON SCORE PERSON SCORE ...")
        print(f"warning: {message}; they are not scored", file=sys.stderr)


def _match_split(
    dataset: DatasetIndex, split: str, paths: list[Path], mapping: MappingFile | None
) -> Iterator[Match]:
    """The first image's match in each directory, then the second's, and so on."""
    records = dataset.splits[split]
    readers = [_PredictionReader(path, dataset, split, mapping) for path in paths]
    table = mapping.map_data(dataset.class_names).to_lookup_table() if mapping else None

    def read_pairs(chunk: list[ImageRecord]) -> Iterator[tuple[GroundTruth, Parsing]]:
        for record in chunk:
            truth = read_ground_truth(dataset, record)
            truth = truth if table is None else truth.relabel(table)
            yield from ((truth, reader.read_parsing(record, truth.shape)) for reader in readers)

    size = min(MAX_CHUNK_SIZE, 1 + len(records) // (4 * get_thread_count()))
    chunks = (records[start : start + size] for start in range(0, len(records), size))
    # On small images, threads would mostly wait for the interpreter lock.
    (height, width), _ = read_header(dataset.root / records[0].masks[0])
    map_chunks = map_threaded if height * width >= MIN_THREADED_PIXELS else map
    matches = map_chunks(lambda chunk: list(match_images(read_pairs(chunk))), chunks)
    yield from show_progress(chain.from_iterable(matches), "score", len(records) * len(paths))
    for reader in readers:
        reader.report_unlisted_people()
