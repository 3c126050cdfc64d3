"""Delete a `dvc.lock` that a kill truncated. DVC's run cache then restores the trained stages.

usage: python -m presets.repair_lock
"""

from pathlib import Path

from dvc.exceptions import DvcException
from dvc.schema import COMPILED_LOCKFILE_SCHEMA
from dvc.utils.strictyaml import load

LOCK_FILE = Path("dvc.lock")


def is_valid_lock(path: Path) -> bool:
    try:
        load(str(path), COMPILED_LOCKFILE_SCHEMA)
    except DvcException:
        return False
    return path.read_bytes().endswith(b"\n")  # a truncated hash still fits the schema


def remove_damaged_lock() -> None:
    if LOCK_FILE.exists() and not is_valid_lock(LOCK_FILE):
        print(f"{LOCK_FILE} is damaged; DVC rebuilds it from its run cache")
        LOCK_FILE.unlink()


if __name__ == "__main__":
    remove_damaged_lock()
