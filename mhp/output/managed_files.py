"""Files that are replaced or removed only if this program wrote them and they are unchanged."""

import os
import shutil
import sys
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from mhp.core.files import compute_hash, write_atomically
from mhp.output.append_log import append_records, recover_records


class ManagedFiles:
    """Writes into `directory`, and logs each file's hash and group, such as an image id.

    Write the files under a staging directory, at their final relative paths::

        with files.stage(group="clip") as staging_directory:
            write_text(staging_directory / "tracks" / "clip.txt", text)

    The caller holds the directory's lock. Any thread may fill a staging directory and call
    `is_protected`; only one may call the other methods.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._log_path = directory / ".mhp-files.jsonl"
        self._staging_root = directory / ".mhp-staging"
        # Earlier hashes stay valid, since a process can die between logging and renaming.
        self._versions: set[tuple[str, str]] = set()
        self._groups: dict[str, set[str]] = defaultdict(set)
        self._reported: set[Path] = set()
        for record in recover_records(self._log_path):
            self._index_record(**record)

    def is_protected(self, path: Path) -> bool:
        """Whether `path` exists with content that was not written here."""
        if not path.is_file():
            return os.path.lexists(path)
        return (self._get_name(path), compute_hash([path])) not in self._versions

    def report_protected(self, path: Path) -> None:
        if path not in self._reported:
            self._reported.add(path)
            cause = "it was edited, or not written by mhp; move it away to get a new one"
            tqdm.write(f"kept {path}: {cause}", sys.stderr)

    @contextmanager
    def stage(self, group: str = "") -> Iterator[Path]:
        """Yield a staging directory, and commit it if the block succeeds."""
        staging_directory = self.create_staging_directory()
        yield staging_directory
        self.commit(staging_directory, group)

    def create_staging_directory(self) -> Path:
        staging_directory = self._staging_root / uuid.uuid4().hex
        staging_directory.mkdir(parents=True)
        return staging_directory

    def commit(self, staging_directory: Path, group: str = "") -> None:
        """Move the staged files to their targets. A protected target is kept and reported."""
        for staged_path, path in self._list_targets(staging_directory):
            self._log_version(path, compute_hash([staged_path]), group)
            if self.is_protected(path):
                self.report_protected(path)
            else:
                with write_atomically(path) as temporary_path:
                    shutil.move(staged_path, temporary_path)  # `path` may be on another device
        shutil.rmtree(staging_directory)

    def adopt(self, path: Path, group: str = "") -> None:
        """Treat the current content of `path` as written here."""
        self._log_version(path, compute_hash([path]), group)

    def adopt_matching(self, staging_directory: Path) -> None:
        """Adopt each target that equals its staged file, and write nothing."""
        for staged_path, path in self._list_targets(staging_directory):
            if path.is_file() and path.read_bytes() == staged_path.read_bytes():
                self.adopt(path)

    def list_group(self, group: str) -> list[Path]:
        return [self.directory / name for name in sorted(self._groups.get(group, ()))]

    def remove(self, paths: Iterable[Path]) -> None:
        """Remove outdated files. A protected file is kept and reported."""
        for path in paths:
            if self.is_protected(path):
                self.report_protected(path)
            else:
                path.unlink(missing_ok=True)

    def discard_staged(self) -> None:
        """Remove every uncommitted staging directory, including those of a killed process."""
        shutil.rmtree(self._staging_root, ignore_errors=True)

    def _list_targets(self, staging_directory: Path) -> list[tuple[Path, Path]]:
        paths = sorted(filter(Path.is_file, staging_directory.rglob("*")))
        return [(path, self.directory / path.relative_to(staging_directory)) for path in paths]

    def _get_name(self, path: Path) -> str:
        return path.relative_to(self.directory).as_posix()

    def _log_version(self, path: Path, digest: str, group: str) -> None:
        name = self._get_name(path)
        if (name, digest) not in self._versions or name not in self._groups[group]:
            append_records(self._log_path, [{"name": name, "digest": digest, "group": group}])
            self._index_record(name, digest, group)

    def _index_record(self, name: str, digest: str, group: str) -> None:
        self._versions.add((name, digest))
        self._groups[group].add(name)
