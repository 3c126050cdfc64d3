"""The files that list every image of an output directory."""

import json
import math
import os
from pathlib import Path, PurePosixPath
from typing import Any

from mhp.core.errors import InputError
from mhp.core.files import write_json, write_text
from mhp.core.image_io import read_header
from mhp.core.limits import MAX_PIXELS
from mhp.core.parallel import WeightedSemaphore, map_threaded, show_progress
from mhp.formats.challenge import PredictionDirectory
from mhp.output.journal import Journal, JournalEntry
from mhp.structures.parsing import Parsing


def read_parsing(journal: Journal, entry: JournalEntry, class_names: tuple[str, ...]) -> Parsing:
    return journal.predictions.read(entry.id, dict(enumerate(entry.scores, 1)), class_names)


def adopt_results(journal: Journal, class_names: tuple[str, ...]) -> None:
    """Adopt a results.txt that agrees with the journal, with or without deleted images' lines."""
    for entries in (list(journal.entries.values()), journal.list_complete_entries()):
        staging_directory = journal.files.create_staging_directory()
        _stage_results(staging_directory, entries, class_names)
        journal.files.adopt_matching(staging_directory)


def write_results(journal: Journal, class_names: tuple[str, ...]) -> None:
    """Write results.txt, classes.txt and, if there are cut-outs, cutouts.json."""
    entries = journal.list_complete_entries()
    cutouts = [
        record
        for entry in entries
        for variant in entry.cutouts.values()
        for record in variant["files"]
        if (journal.directory / record["file"]).exists()
    ]
    with journal.files.stage() as staging_directory:
        _stage_results(staging_directory, entries, class_names)
        if cutouts or (journal.directory / "cutouts.json").exists():
            write_json(staging_directory / "cutouts.json", cutouts)


def write_coco(journal: Journal, class_names: tuple[str, ...]) -> list[InputError]:
    """Returns an error for each image that is omitted because its label maps are unreadable."""
    from mhp.output.coco_export import build_annotations, build_document

    if journal.files.is_protected(journal.directory / "coco.json"):
        journal.files.report_protected(journal.directory / "coco.json")
        return []
    entries = journal.list_complete_entries()
    file_names = _get_file_names(journal, entries)
    pixel_semaphore, errors = WeightedSemaphore(MAX_PIXELS), []

    def describe_image(entry: JournalEntry) -> tuple[dict[str, Any], list[Any]] | None:
        try:
            shape, _ = read_header(journal.predictions.get_map_paths(entry.id)[0])
            with pixel_semaphore.acquire(math.prod(shape)):
                annotations = build_annotations(read_parsing(journal, entry, class_names))
        except InputError as error:
            errors.append(InputError(f"{error}; omitted from coco.json"))
            return None
        image = {"file_name": file_names[entry.id], "width": shape[1], "height": shape[0]}
        return image, annotations

    images = show_progress(map_threaded(describe_image, entries), "coco", len(entries))
    document = build_document(filter(None, images), class_names)
    with journal.files.stage() as staging_directory:
        write_text(staging_directory / "coco.json", json.dumps(document))
    return errors


def _stage_results(
    staging_directory: Path, entries: list[JournalEntry], class_names: tuple[str, ...]
) -> None:
    results = {entry.id: dict(enumerate(entry.scores, 1)) for entry in entries}
    PredictionDirectory(staging_directory).write_results(results, class_names)


def _get_file_names(journal: Journal, entries: list[JournalEntry]) -> dict[str, str]:
    """By id: each image's name or, if names repeat, its path under the images' common parent."""
    if len({entry.name for entry in entries}) == len(entries):
        return {entry.id: entry.name for entry in entries}
    names = {entry.id: entry.id + PurePosixPath(entry.name).suffix for entry in entries}
    sources = {entry.id: source for entry in entries if (source := journal.resolve_source(entry))}
    root = Path(os.path.commonpath([source.parent for source in sources.values()] or [Path()]))
    if len(sources) < len(entries):  # format 1 has no paths, so these must differ from bare names
        root = root.parent
    return names | {key: source.relative_to(root).as_posix() for key, source in sources.items()}
