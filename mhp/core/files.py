"""Text input, atomic output and content hashes."""

import csv
import hashlib
import json
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mhp.core.errors import InputError


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds."""
    temporary_path = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary_path
        temporary_path.replace(path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.DictWriter(file, list(rows[0]) if rows else [], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    return text


def read_lines(path: Path) -> list[str]:
    """The non-empty lines, stripped of white space."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def is_system_file(path: Path) -> bool:
    """Whether an operating system or an archiver left this file or directory."""
    return path.name.startswith(".") or path.name in ("__MACOSX", "Thumbs.db")


def compute_hash(items: Iterable[str | bytes | Path]) -> str:
    """A short hash of texts, bytes and the contents of files."""
    digest = hashlib.sha256()
    for item in items:
        if isinstance(item, Path):
            with item.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        else:
            content = item.encode(errors="surrogateescape") if isinstance(item, str) else item
            digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()[:20]
