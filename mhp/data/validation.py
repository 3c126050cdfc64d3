"""Read a whole data set once, to find every error, hash the files and collect statistics."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from mhp.core.errors import InputError
from mhp.core.files import compute_hash
from mhp.core.geometry import Shape, get_shape
from mhp.core.image_io import UnreadableImageError, read_image
from mhp.core.labels import check_mirror_pairs, find_mirror_pairs
from mhp.core.parallel import map_threaded, show_progress
from mhp.data.ground_truth import GroundTruth, make_size_error, read_ground_truth
from mhp.data.layouts import DatasetIndex, ImageRecord, find_dataset
from mhp.data.orientation import orient_masks
from mhp.data.statistics import StatisticsAccumulator


@dataclass
class ValidationReport:
    dataset: DatasetIndex
    errors: list[str]  # each would make a result wrong, so each stops the pipeline
    unclear_rotation: list[str]
    unreadable: list[str] = field(default_factory=list)
    statistics: dict[str, dict[str, Any]] = field(default_factory=dict)  # by split

    @property
    def mirror_pairs(self) -> list[tuple[str, str]]:
        names = self.dataset.class_names
        return [(names[left], names[right]) for left, right in find_mirror_pairs(names)]

    def to_dict(self) -> dict[str, Any]:
        return self.statistics | {
            "single_person": self.dataset.single_person,
            "mirror_pairs": self.mirror_pairs,
            "faults": self.errors,
            "unreadable": self.unreadable,
            "unclear_rotation": self.unclear_rotation,
        }


@dataclass
class _RecordResult:
    record: ImageRecord
    image_digest: str = ""
    shape: Shape | None = None
    truth: GroundTruth | None = None
    errors: list[str] = field(default_factory=list)


def validate_dataset(directory: Path, require_people: bool = True) -> ValidationReport:
    """Without `require_people`, a training source may lack person ids or show nobody."""
    dataset = find_dataset(directory)
    errors = list(dict.fromkeys(error for errors in dataset.errors.values() for error in errors))
    report = ValidationReport(dataset, errors, orient_masks(dataset, list(dataset.splits)))
    try:
        check_mirror_pairs(dataset.class_names)
    except InputError as error:
        errors.append(f"{dataset.root / 'classes.txt'}: {error}")
    first_occurrences: dict[str, tuple[str, str]] = {}  # by image digest: the split and the path
    for split, records in dataset.splits.items():
        statistics, has_foreground = StatisticsAccumulator(dataset.class_names), False
        results = map_threaded(partial(_validate_record, dataset), records)
        dataset.splits[split] = []
        for result in show_progress(results, f"check {split}", len(records)):
            record = result.record
            dataset.splits[split].append(record)
            statistics.add_image(result.shape, result.truth)
            has_foreground |= bool(result.truth and result.truth.has_foreground)
            errors += result.errors
            if record.read_error:
                report.unreadable.append(record.read_error)
            elif result.image_digest:
                occurrence = split, record.image
                other_split, other = first_occurrences.setdefault(result.image_digest, occurrence)
                if other_split != split:
                    cause = f"is in {split}, and also in {other_split} as {other}"
                    errors.append(f"{dataset.root / record.image}: {cause}")
        report.statistics[split] = statistics.summarize()
        # Beside a training split, a held-out split of empty images is harmless.
        needs_people = has_foreground or split == next(iter(dataset.splits))
        if require_people and needs_people and max(statistics.person_counts, default=None) == 0:
            errors.append(explain_missing_people(dataset, split, has_foreground))
    return report


def explain_missing_people(dataset: DatasetIndex, split: str, has_foreground: bool) -> str:
    """Why a labeled split has no person, and the remedy."""
    if not has_foreground:
        cause = "every mask is background or 255 (ignored); label the parts from 1"
    elif dataset.splits[split][0].person_map:
        cause = (
            "no part has an owner, because Human_ids is 0 or 255 (unknown) at every part; "
            "number the people 1, 2, 3, ..."
        )
    else:
        cause = (
            "it has part maps and no Human_ids; add them or, if each image labels one person, "
            "use LIP's layout (train_images/, train_segmentations/)"
        )
    return f"{dataset.root}: the {split} split has no people: {cause}"


def _validate_record(dataset: DatasetIndex, record: ImageRecord) -> _RecordResult:
    result, image_path = _RecordResult(record), dataset.root / record.image
    try:
        result.shape = get_shape(read_image(image_path))
        result.image_digest = compute_hash([image_path])
    except UnreadableImageError as error:
        record = replace(record, read_error=str(error))
    except InputError as error:
        result.errors.append(str(error))
    mask_paths = [dataset.root / name for name in record.masks]
    try:
        result.truth = read_ground_truth(dataset, record) if mask_paths else None
        if result.truth and result.shape and result.truth.shape != result.shape:
            raise make_size_error(mask_paths[0], result.truth.shape, "its image", result.shape)
        contents = [record.id, result.image_digest, str(record.mask_orientation)]
        result.record = replace(record, digest=compute_hash([*contents, *mask_paths]))
    except InputError as error:
        result.errors.append(str(error))
    return result
