"""Find and read the annotation files of an export, and pair their entries with image files."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from mhp.core.errors import InputError
from mhp.core.files import is_system_file, read_text
from mhp.formats.coco import parse_json
from mhp.importing.export import Annotation, Export, ImageEntry
from mhp.importing.image_files import find_image_files
from mhp.importing.label_studio import Task, convert_tasks_to_export

# CVAT's, Roboflow's and Label Studio's names, and then any
ANNOTATION_PATTERNS = ("instances_*.json", "*_annotations.coco.json", "result*.json", "*.json")
SPLIT_PATTERNS = {
    "Training": "train(ing)?",
    "Validation": "val(id|idation)?",
    "Testing": "test(ing)?",
}


@dataclass(frozen=True)
class SourceImage:
    path: Path
    entry: ImageEntry
    annotations: list[Annotation]


@dataclass(frozen=True)
class Source:
    """One annotation file."""

    path: Path
    export: Export
    category_names: dict[int, str]
    images: list[SourceImage]
    superseded_count: int  # of other annotators' entries for the same images

    @property
    def split(self) -> str | None:
        """The CIHP directory for the split that the file's name, or its directory's, states."""
        for name in (self.path.stem, self.path.parent.name):
            for split, pattern in SPLIT_PATTERNS.items():
                if re.search(rf"(?<![a-z]){pattern}(?![a-z])", name.lower()):
                    return split
        return None


def find_annotation_files(path: Path) -> list[Path]:
    if path.suffix.lower() == ".zip" and path.is_file():
        raise InputError(f"{path}: a ZIP archive; unzip it and give the directory")
    if not path.is_dir():
        return [path]
    for pattern in ANNOTATION_PATTERNS:
        for depth in range(3):
            files = [
                file
                for file in sorted(path.glob("*/" * depth + pattern))
                if not any(map(is_system_file, map(Path, file.relative_to(path).parts)))
            ]
            if files:
                return files
    raise InputError(f"{path}: has no JSON file; export as COCO, or as Label Studio's JSON")


def read_source(path: Path, image_directory: Path | None, group_attribute: str) -> Source:
    text = read_text(path)
    try:
        if re.match(r"\s*\[", text):
            tasks = parse_json(text, list[Task], "not Label Studio's JSON export")
            export = convert_tasks_to_export(tasks, group_attribute)
        else:
            export = parse_json(text, Export, "not the expected COCO JSON")
        annotations = export.group_annotations()
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None

    entries = export.images
    if export.is_label_studio:  # an entry for each annotator, the newest first
        preferred: dict[str, ImageEntry] = {}
        for entry in entries:
            preferred.setdefault(entry.path or entry.file_name, entry)
        names, entries = list(preferred), list(preferred.values())
    else:
        names = [entry.file_name for entry in entries]
    directory = _get_image_directory(path, image_directory)
    image_paths = find_image_files(names, directory, image_directory is not None)
    for image_path, count in Counter(image_paths).most_common(1):
        if count > 1:
            raise InputError(
                f"{path}: {image_path} is listed {count} times; keep one entry and its annotations"
            )
    images = [
        SourceImage(image_path, entry, annotations[entry.id])
        for image_path, entry in zip(image_paths, entries, strict=True)
    ]
    superseded_count = len(export.images) - len(images)
    return Source(path, export, export.get_category_names(), images, superseded_count)


def _get_image_directory(path: Path, image_directory: Path | None) -> Path:
    """CVAT writes `annotations/instances_SUBSET.json` and `images/SUBSET/`."""
    parent = path.resolve().parent
    root = image_directory or (parent.parent if parent.name == "annotations" else parent)
    subset = path.stem.removeprefix("instances_")
    candidates = [root / "images" / subset, root / subset] if subset != path.stem else []
    return next(filter(Path.is_dir, candidates), root)
