"""Save and load one `Parsing` in a prediction directory."""

from pathlib import Path, PurePath

from filelock import FileLock

from mhp.core.discovery import JOURNAL_NAME
from mhp.core.errors import InputError
from mhp.core.files import read_lines, write_text
from mhp.data.classes import write_classes
from mhp.formats.challenge import PredictionDirectory, format_result_line
from mhp.structures.parsing import Parsing


def save_parsing(parsing: Parsing, directory: Path, image_id: str) -> None:
    """Add or replace the result of `image_id`. Several processes may save at once."""
    if not image_id or PurePath(image_id).anchor or ".." in PurePath(image_id).parts:
        raise InputError(f"image_id is {image_id!r}; expected a name or a relative path")
    if (directory / JOURNAL_NAME).exists():
        raise InputError(f"{directory}: managed by `mhp parse`; choose another directory")
    predictions = PredictionDirectory(directory)
    directory.mkdir(parents=True, exist_ok=True)
    with FileLock(directory / ".mhp-lock"):
        if not predictions.classes_file.exists():
            write_classes(predictions.classes_file, parsing.class_names)
        elif tuple(read_lines(predictions.classes_file)) != parsing.class_names:
            raise InputError(f"{predictions.classes_file}: lists other classes")
        new_line = format_result_line(image_id, predictions.write_maps(image_id, parsing))
        lines = read_lines(predictions.results_file) if predictions.results_file.exists() else []
        lines_by_id = {line.split(maxsplit=1)[0]: line for line in [*lines, new_line]}
        write_text(predictions.results_file, "".join(f"{line}\n" for line in lines_by_id.values()))


def load_parsing(directory: Path, image_id: str) -> Parsing:
    predictions = PredictionDirectory(directory)
    results = predictions.read_results()
    if image_id not in results:
        raise InputError(f"{predictions.results_file}: no image {image_id!r}")
    class_names = tuple(read_lines(predictions.classes_file))
    return predictions.read(image_id, results[image_id], class_names)
