"""An append-only JSON Lines file that survives a killed process."""

import json
import os
from pathlib import Path
from typing import Any

Record = dict[str, Any]


def recover_records(path: Path) -> list[Record]:
    """Read the complete records, and truncate an incomplete last one."""
    content = path.read_bytes() if path.exists() else b""
    complete_size = content.rfind(b"\n") + 1
    if complete_size < len(content):
        os.truncate(path, complete_size)
    return [json.loads(line) for line in content[:complete_size].splitlines()]


def append_records(path: Path, records: list[Record]) -> None:
    if records:
        with path.open("a") as file:
            file.write(format_records(records))


def format_records(records: list[Record]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)
