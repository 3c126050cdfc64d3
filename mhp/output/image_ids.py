"""Assign each input image its id in an output directory."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mhp.core.discovery import InputFile, resolve_parent
from mhp.core.files import compute_hash
from mhp.output.journal import Journal, JournalEntry, normalize_id
from mhp.video.containers import is_video_file

FRAME_ID_PATTERN = re.compile(r"(.+)/\d{6}")


class IdAllocator:
    """An image keeps its id when it is edited, converted or moved. Another image gets `ID~2`."""

    def __init__(self, journal: Journal, files: list[InputFile]) -> None:
        self._journal = journal
        self._attempt_counts: Counter[str] = Counter()
        self._index: dict[tuple[str, object], list[JournalEntry]] = defaultdict(list)
        for entry in journal.entries.values():
            source = journal.resolve_source(entry)
            for key in (entry.source_hash, source, entry.digest, source and source.with_suffix("")):
                self._index[normalize_id(get_default_id(Path(entry.name))), key].append(entry)

        # Whether a video or images write to `global_seg/NAME/000000.png`, by normalized NAME.
        self._is_video_directory: dict[str, bool] = {}
        for entry in journal.entries.values():
            self._claim_frame_directory(entry.id, entry.frame_count > 0)

        # Paths are matched first, so that no copy or namesake takes the id of a later input.
        self._used_ids: set[str] = set()
        self._ids_by_file: dict[InputFile, str] = {}
        for file in files:
            source = resolve_parent(file.path)
            for entry in self._find_entries(file, compute_hash([str(source)]), source):
                self._ids_by_file[file] = self._use_id(entry.id)
                break

    def create_entry(self, file: InputFile) -> JournalEntry:
        """The entry for `file`, without scores. Raises `OSError` if it is unreadable."""
        source, digest = resolve_parent(file.path), compute_hash([file.path])
        image_id = self._ids_by_file.get(file) or self._allocate_id(file, source, digest)
        name, stored_source = file.name.as_posix(), source.as_posix()
        with suppress(ValueError):  # no relative path leads to another Windows drive
            stored_source = Path(
                os.path.relpath(source, self._journal.directory.resolve())
            ).as_posix()
        previous = self._journal.get_entry(image_id)
        is_copy = previous and previous.digest == digest and file not in self._ids_by_file
        if previous and is_copy and self._has_source(previous):
            return JournalEntry(
                image_id, previous.name, digest, [], previous.source, previous.source_hash
            )
        return JournalEntry(image_id, name, digest, [], stored_source, compute_hash([str(source)]))

    def _allocate_id(self, file: InputFile, source: Path, digest: str) -> str:
        for entry in self._find_entries(file, digest):  # moved or copied
            return self._use_id(entry.id)
        for entry in self._find_entries(file, source.with_suffix("")):  # converted
            if not self._has_source(entry):
                return self._use_id(entry.id)
        default_id = get_default_id(file.name)
        while True:
            self._attempt_counts[default_id] += 1
            attempt = self._attempt_counts[default_id]
            image_id = default_id if attempt == 1 else f"{default_id}~{attempt}"
            previous = self._journal.get_entry(image_id)
            has_result = previous and (
                previous.frame_count or self._journal.count_maps(previous.id)
            )
            if normalize_id(image_id) in self._used_ids or has_result:
                continue
            if self._claim_frame_directory(image_id, is_video_file(file.path)):
                return self._use_id(image_id)

    def _claim_frame_directory(self, image_id: str, is_video: bool) -> bool:
        """False if the maps of `clip.mp4` and of `clip/000000.jpg` would have the same paths."""
        match = FRAME_ID_PATTERN.fullmatch(f"{image_id}/000000" if is_video else image_id)
        if match is None:
            return True
        return self._is_video_directory.setdefault(normalize_id(match[1]), is_video) == is_video

    def _find_entries(self, file: InputFile, *keys: object) -> Iterator[JournalEntry]:
        for key in keys:
            for entry in self._index.get((normalize_id(get_default_id(file.name)), key), ()):
                if normalize_id(entry.id) not in self._used_ids:
                    yield entry

    def _has_source(self, entry: JournalEntry) -> bool:
        source = self._journal.resolve_source(entry)
        return source is not None and source.exists()

    def _use_id(self, image_id: str) -> str:
        self._used_ids.add(normalize_id(image_id))
        return image_id


def get_default_id(name: Path) -> str:
    # A file name can hold bytes that are not UTF-8, and an id cannot.
    return name.with_suffix("").as_posix().encode(errors="backslashreplace").decode()
