"""The record of which model parsed which images into an output directory.

With it, a later run adds to the directory or resumes an interrupted run.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from unicodedata import normalize

from filelock import FileLock, Timeout

from mhp.core.discovery import JOURNAL_NAME, RESULT_NAMES
from mhp.core.errors import InputError
from mhp.core.files import write_text
from mhp.formats.challenge import PredictionDirectory
from mhp.output.append_log import Record, append_records, format_records, recover_records
from mhp.output.managed_files import ManagedFiles
from mhp.output.migration import adopt_format1_files

FORMAT_VERSION = 2


@dataclass(frozen=True)
class JournalEntry:
    id: str
    name: str  # the image's path relative to its input
    digest: str  # of the image file
    scores: list[float]
    # Format 1 has none of the following.
    source: str | None = None  # the image's path relative to the output directory
    source_hash: str | None = None  # of its absolute path, which identifies it if the output moves
    # By variant: the label maps' `digest` at the time, and a record for each of the `files`.
    cutouts: dict[str, dict[str, Any]] = field(default_factory=dict)
    frame_count: int = 0  # positive for a video, whose `scores` are those of its tracks


class Journal:
    """A header with the parser's fingerprint, then entries. An id's last entry is current."""

    def __init__(self, directory: Path, fingerprint: str) -> None:
        self.directory, self.path = directory, directory / JOURNAL_NAME
        self.predictions = PredictionDirectory(directory)
        header: Record = {"format_version": FORMAT_VERSION, "model": fingerprint}
        if not self.path.exists():
            for path in filter(Path.exists, (directory / name for name in RESULT_NAMES)):
                raise InputError(f"{path}: not from `mhp parse`; choose another --out")
            write_text(self.path, format_records([header]))
        try:
            stored_header, *records = recover_records(self.path)
            if stored_header["format_version"] > FORMAT_VERSION:
                raise InputError(f"{self.path}: written by a later release; upgrade mhp")
            if stored_header["model"] != fingerprint:
                raise InputError(
                    f"{directory}: holds another model's results, or those of other options; "
                    "choose another --out"
                )
            self.entries = {normalize_id(each["id"]): JournalEntry(**each) for each in records}
            self.files = ManagedFiles(directory)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{directory}: its journal is damaged; choose another --out") from None
        if stored_header["format_version"] == 1:
            adopt_format1_files(self.files, list({each["id"]: each for each in records}.values()))
            write_text(self.path, format_records([header, *records]))

    def get_entry(self, image_id: str) -> JournalEntry | None:
        return self.entries.get(normalize_id(image_id))

    def add(self, entry: JournalEntry) -> None:
        if self.get_entry(entry.id) != entry:
            append_records(self.path, [asdict(entry)])
            self.entries[normalize_id(entry.id)] = entry

    def count_maps(self, image_id: str) -> int:
        """How many of the two label maps exist."""
        return sum(map(os.path.isfile, self.predictions.get_map_paths(image_id)))

    def list_complete_entries(self) -> list[JournalEntry]:
        """The entries whose label maps have not been deleted."""
        return [entry for entry in self.entries.values() if self.count_maps(entry.id) == 2]

    def resolve_source(self, entry: JournalEntry) -> Path | None:
        if entry.source is None:
            return None
        return Path(os.path.normpath(self.directory.resolve() / entry.source))


def normalize_id(image_id: str) -> str:
    """Some file systems ignore case and Unicode normalization."""
    return normalize("NFC", image_id).casefold()


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create an output directory, and exclude other processes from it."""
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory}: a file, where --out needs a directory")
    directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(directory / ".mhp-lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"{directory}: another `mhp` command is writing here") from None
    with lock:
        yield


@contextmanager
def open_journal(directory: Path, fingerprint: str) -> Iterator[Journal]:
    """Lock `directory`, and create or open its journal."""
    with lock_directory(directory):
        journal = Journal(directory, fingerprint)
        try:
            yield journal
        finally:
            journal.files.discard_staged()
