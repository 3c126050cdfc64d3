"""Limits for one image. Label maps are 8-bit, and 255 is reserved."""

from mhp.core.errors import InputError

IGNORE_INDEX = 255
MAX_PERSONS = 254
MAX_CLASSES = 254  # besides the background
MAX_PIXELS = 100_000_000


def check_person_count(count: int) -> None:
    if count > MAX_PERSONS:
        raise InputError(f"{count} people are past the limit of {MAX_PERSONS}")
