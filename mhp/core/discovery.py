"""Find the input files under the paths that a user gives."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mhp.core.errors import InputError
from mhp.core.files import is_system_file
from mhp.core.image_io import IMAGE_SUFFIXES

JOURNAL_NAME = ".mhp-journal.jsonl"
RESULT_NAMES = (
    *("global_seg", "global_tag", "overlays", "cutouts", "tracks"),
    *("results.txt", "classes.txt", "coco.json", "cutouts.json"),
)


class InputFile(NamedTuple):
    path: Path
    name: Path  # the path relative to the input that contains it


@dataclass(frozen=True)
class InputScan:
    files: list[InputFile]
    skipped: dict[str, list[Path]]  # by kind, such as ".txt files"
    errors: list[InputError]  # one for each directory that could not be listed


def find_images(inputs: Iterable[str | os.PathLike[str]]) -> list[InputFile]:
    """Each image once, in order. Raises `InputError` for a directory that cannot be listed."""
    scan = scan_inputs(inputs)
    if scan.errors:
        raise scan.errors[0]
    return scan.files


def scan_inputs(
    inputs: Iterable[str | os.PathLike[str]], suffixes: Collection[str] = IMAGE_SUFFIXES
) -> InputScan:
    """The files among `inputs`, and those with one of `suffixes` under the directories."""
    roots = [Path(path) for path in inputs]
    files: dict[Path, InputFile] = {}
    skipped: dict[str, list[Path]] = defaultdict(list)
    errors: list[InputError] = []

    def walk_directory(directory: Path, visited: set[Path]) -> Iterator[Path]:
        visited.add(directory.resolve())  # symbolic links can form a cycle
        try:
            names = sorted(path.name for path in directory.iterdir())
        except OSError as error:
            errors.append(InputError(f"{directory}: {error.strerror}"))
            return
        is_output_directory = JOURNAL_NAME in names
        for path in (directory / name for name in names):
            if is_output_directory and (path.name in RESULT_NAMES or path.name.startswith(".mhp-")):
                continue
            # Unlike those of `Path`, these predicates never raise.
            if is_system_file(path):
                skipped["hidden or system files"].append(path)
            elif os.path.isdir(path):  # noqa: PTH112
                if path.resolve() not in visited:
                    yield from walk_directory(path, visited)
            elif path.suffix.lower() not in suffixes:
                skipped[f"{path.suffix.lower() or 'extensionless'} files"].append(path)
            elif os.path.exists(path) and not path.is_file():  # noqa: PTH110
                skipped["pipes or devices"].append(path)
            else:
                yield path  # a broken link is reported when it is read

    for root in roots:
        if not root.exists():
            raise InputError(f"{root}: no such file or directory")
        if is_result_path(root):
            skipped["results of `mhp parse`"].append(root)
            continue
        for path in walk_directory(root, set()) if root.is_dir() else [root]:
            name = Path(path.name) if path == root else path.relative_to(root)
            files.setdefault(resolve_parent(path), InputFile(path, name))
    if not files:
        causes = [*map(str, errors), *format_skipped(skipped)]
        raise InputError("; ".join([f"no images in {', '.join(map(str, roots))}", *causes]))
    return InputScan(list(files.values()), dict(skipped), errors)


def format_skipped(skipped: dict[str, list[Path]]) -> list[str]:
    """A line for each kind, with its count and its first paths."""
    return [
        f"skipped {kind} ({len(paths)}): {', '.join(map(str, paths[:3]))}"
        + (", ..." if len(paths) > 3 else "")
        for kind, paths in skipped.items()
    ]


def resolve_parent(path: Path) -> Path:
    """The absolute path of a directory entry. Two links to one file remain two entries."""
    return path.parent.resolve() / path.name


def is_result_path(path: Path) -> bool:
    """Whether `path` is, or is inside, a result in an output directory."""
    path = path.resolve()
    return any(
        ancestor.name in RESULT_NAMES and (ancestor.parent / JOURNAL_NAME).exists()
        for ancestor in (path, *path.parents)
    )
