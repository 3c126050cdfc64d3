"""Directory listings and id lists, as the data set layouts use them."""

import os
import unicodedata
from pathlib import Path

from mhp.core.errors import InputError
from mhp.core.files import is_system_file, read_lines
from mhp.core.image_io import IMAGE_SUFFIXES


def normalize_name(name: str) -> str:
    """macOS stores accented letters decomposed, while text files usually hold them composed."""
    return unicodedata.normalize("NFC", name)


def is_directory(path: Path) -> bool:
    """Raises `InputError` for a path behind a broken link, which would otherwise drop a split."""
    if path.is_dir():
        return True
    for link in (path, *path.parents):
        if link.is_symlink() and not link.exists():
            raise InputError(f"{link}: a broken symbolic link to {link.readlink()}")
    return False


def list_directory(directory: Path) -> list[Path]:
    """The sorted entries, without system files. A missing directory has none."""
    paths = map(directory.joinpath, _list_names(directory))
    return [path for path in paths if not is_system_file(path)]


def index_images(root: Path, directory: str, errors: list[str]) -> dict[str, str]:
    """Each image file's path relative to `root`, by id. Duplicate ids are added to `errors`."""
    paths: dict[str, str] = {}
    for name in _list_names(root / directory):  # strings, which are ten times faster than `Path`
        id_, is_image = _split_image_suffix(name)
        if is_image and not name.startswith("."):
            path = f"{directory}/{name}"
            if paths.setdefault(id_, path) != path:
                errors.append(f"{root / path}: has the same id as {paths[id_]}; remove one")
    return paths


def parse_id(file_name: str) -> str:
    """The id in an entry such as `0001`, `0001.jpg` or `images\\0001.jpg`."""
    return _split_image_suffix(file_name.replace("\\", "/").rpartition("/")[2])[0]


def read_id_list(path: Path) -> list[str]:
    """The distinct ids, in order. A missing file has none."""
    return list(dict.fromkeys(map(parse_id, read_lines(path) if path.is_file() else [])))


def _list_names(directory: Path) -> list[str]:
    return sorted(os.listdir(directory)) if is_directory(directory) else []  # noqa: PTH208


def _split_image_suffix(name: str) -> tuple[str, bool]:
    """The normalized name without an image suffix, and whether it had one."""
    stem, dot, extension = name.rpartition(".")
    is_image = dot + extension.lower() in IMAGE_SUFFIXES
    return normalize_name(stem if is_image else name), is_image
