"""The error that users can fix, and how a command reports it."""

import errno
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, directory or parameter is wrong. The message names it and the cause."""


def format_file_error(path: object, error: Exception) -> str:
    """The message for one file of a batch. A full disk is raised instead: no file can succeed."""
    if getattr(error.__cause__ or error, "errno", None) == errno.ENOSPC:
        raise error
    cause = getattr(error, "strerror", None) or str(error) or "out of memory"
    return f"{path}: {cause.removeprefix(f'{path}: ')}"


@contextmanager
def exit_on_input_error() -> Iterator[None]:
    """End the process with a message, not a traceback, on invalid input or an OS error."""
    # `mhp.core.image_io` handles the causes of Pillow's warnings (image size, damaged EXIF).
    warnings.filterwarnings("ignore", module="PIL")
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
