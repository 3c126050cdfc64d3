"""The validated index of a data set, which later stages read instead of its directory."""

import json
from dataclasses import asdict
from pathlib import Path

from mhp.core.errors import InputError
from mhp.core.files import compute_hash, read_text, write_json
from mhp.data.layouts import DatasetIndex, ImageRecord


def hold_out_tune(dataset: DatasetIndex, fraction: float, seed: int) -> None:
    """Move a seeded `fraction` of the readable training images to a new split, `tune`.

    Crops of one source image stay in one split.
    """
    records = [r for r in dataset.splits.get("train", []) if r.has_parts and not r.read_error]
    keys = [compute_hash([str(seed), record.group or record.id]) for record in records]
    # Sorting by a hash keeps most images in their split when others are added.
    shuffled = sorted(set(keys))
    if len(shuffled) < 2:
        raise InputError(f"{dataset.root}: training needs at least two images with part labels")
    tune_keys = set(shuffled[: min(len(shuffled) - 1, round(fraction * len(shuffled)) or 1)])
    dataset.splits["train"], dataset.splits["tune"] = [], []
    for record, key in zip(records, keys, strict=True):
        dataset.splits["tune" if key in tune_keys else "train"].append(record)


def write_manifest(path: Path, dataset: DatasetIndex) -> None:
    manifest = {
        "root": str(dataset.root),
        "classes": dataset.class_names,
        "single_person": dataset.single_person,
        "splits": {split: list(map(asdict, records)) for split, records in dataset.splits.items()},
    }
    write_json(path, manifest)


def read_manifest(path: Path) -> DatasetIndex:
    manifest = json.loads(read_text(path))
    splits = {
        split: [ImageRecord(**r | {"person_masks": tuple(r["person_masks"])}) for r in records]
        for split, records in manifest["splits"].items()
    }
    root, class_names = Path(manifest["root"]), tuple(manifest["classes"])
    return DatasetIndex(root, class_names, splits, single_person=manifest["single_person"])


def get_readable_records(dataset: DatasetIndex) -> list[ImageRecord]:
    return [r for records in dataset.splits.values() for r in records if not r.read_error]


def get_comparison_split(dataset: DatasetIndex) -> str:
    """The split of Table 1 and Fig. 4."""
    return "test" if dataset.is_labeled("test") else "val"
