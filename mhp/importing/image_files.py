"""Find the image files that an export names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from mhp.core.discovery import scan_inputs
from mhp.core.errors import InputError
from mhp.core.image_io import is_image_file
from mhp.data.listing import normalize_name

# An absolute path, a URL, or a path that leaves the export: its prefix is from another machine.
FOREIGN_PATH_PATTERN = re.compile(r"[/\\]|\w+:[/\\]|\.\.[/\\]")
# Label Studio stores an upload as upload/PROJECT/HASH-NAME.
UPLOAD_PREFIX_PATTERN = re.compile(r"^.*\bupload/\d+/[0-9a-f]{8}-")

PathParts = tuple[str, ...]


def find_image_files(names: Sequence[str], directory: Path, is_explicit: bool) -> list[Path]:
    """The file under `directory` for each of `names`.

    Leading directories are dropped only from foreign paths or if the user chose `directory`
    (`is_explicit`), and the same number from every name. A missing image therefore never resolves
    to another image with the same base name.
    """
    if not directory.is_dir():
        raise InputError(f"{directory}: no such directory")
    paths = [directory / name for name in names]
    is_foreign = any(FOREIGN_PATH_PATTERN.match(name) for name in names)
    if not is_foreign and all(is_image_file(path) and path.is_file() for path in paths):
        return paths
    index = _ImageIndex(directory)
    parts = [index.split_name(name) for name in names]
    depth = max(map(len, parts)) if is_foreign or is_explicit else 1
    for dropped_count in range(depth):
        matches = [index.find_matches(name, min(dropped_count, len(name) - 1)) for name in parts]
        if any(matches):
            break
    # If some names are exact, then a deeper file with a matching end is another image.
    if any(is_exact for candidates in matches for _, is_exact in candidates):
        matches = [[match for match in candidates if match[1]] for candidates in matches]
    for name, candidates in zip(names, matches, strict=True):
        if not candidates:
            raise InputError(
                f"{name}: no such image under {directory}; restore it or give --images"
            )
        if len(candidates) > 1:
            raise InputError(
                f"{name}: could be {candidates[0][0]} or {candidates[1][0]}; give --images"
            )
    return [candidates[0][0] for candidates in matches]


def get_url_path(url: str) -> str:
    """The decoded path in a URL, or in Label Studio's `/data/local-files/?d=PATH`."""
    path, _, query = url.partition("?")
    return unquote("/" + query[2:] if query.startswith("d=") else path)


class _ImageIndex:
    def __init__(self, directory: Path) -> None:
        self.root_parts = _split_path(str(directory.resolve()))
        self.files: dict[str, list[tuple[Path, PathParts]]] = defaultdict(list)  # by base name
        self.directory_names: set[str] = set()
        try:
            files = scan_inputs([directory]).files
        except InputError as error:
            raise InputError(f"{error}; give --images") from None
        for file in files:
            parts = _split_path(file.name.as_posix())
            self.files[parts[-1]].append((file.path, parts))
            self.directory_names.update(parts[:-1])

    def split_name(self, name: str) -> PathParts:
        """The components of the first spelling of `name` whose base name exists."""
        url_path = get_url_path(name)
        spellings = map(_split_path, (name, url_path, UPLOAD_PREFIX_PATTERN.sub("", url_path)))
        return next((parts for parts in spellings if parts[-1] in self.files), _split_path(name))

    def find_matches(self, name: PathParts, dropped_count: int) -> list[tuple[Path, bool]]:
        """The files that end with the rest of `name`, and whether that is their relative path."""
        if dropped_count and name[dropped_count - 1] in self.directory_names:
            return []  # the image is missing from a directory that exists
        end = name[dropped_count:]
        # A base name that lost its directories is too weak to identify a file in another one.
        is_searchable = not dropped_count or len(end) > 1
        return [
            (path, parts == end)
            for path, parts in self.files.get(end[-1], [])
            if (self.root_parts + parts)[-len(end) :] == end
            and (is_searchable or parts[:-1] in ((), ("images",)))
        ]


def _split_path(name: str) -> PathParts:
    parts = re.split(r"[/\\]", normalize_name(name))
    return tuple(part for part in parts if part not in ("", ".")) or ("",)
