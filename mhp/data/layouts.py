"""Recognize a data set's layout, and index its images and masks."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from mhp.core.errors import InputError
from mhp.core.files import read_text
from mhp.core.image_io import write_png
from mhp.data import classes
from mhp.data.listing import index_images, is_directory, list_directory, parse_id, read_id_list

SPLITS = ("train", "val", "test")
CIHP_DIRECTORIES = ("Training", "Validation", "Testing")
MAX_WRAPPER_DEPTH = 2
# M2FP, SCHP and Parsing R-CNN each store several data sets in one layout, under these names.
CLASSES_BY_DATASET_NAME = {
    "cihp": classes.CIHP,
    "lip": classes.LIP,
    "atr": classes.ATR,
    r"mhp\W?v2": classes.MHP_V2,
    "pascal": classes.PASCAL,
}


@dataclass(frozen=True)
class ImageRecord:
    """One image's files, as paths relative to the data set's root."""

    id: str
    image: str
    person_masks: tuple[str, ...] = ()  # one part map for each person, as in LV-MHP
    part_map: str | None = None  # the part labels of all people
    person_map: str | None = None  # the person ids of all people
    mask_orientation: int = 1  # the EXIF orientation to apply to the masks
    group: str = ""  # records with the same group are crops of one source image
    digest: str = ""  # of the image and the masks; set by `validate_dataset`
    read_error: str = ""  # why the image cannot be decoded; set by `validate_dataset`

    @property
    def masks(self) -> list[str]:
        return [name for name in (*self.person_masks, self.part_map, self.person_map) if name]

    @property
    def has_parts(self) -> bool:
        return bool(self.person_masks or self.part_map)


@dataclass
class DatasetIndex:
    root: Path
    class_names: tuple[str, ...]
    splits: dict[str, list[ImageRecord]] = field(default_factory=dict)
    errors: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by split
    single_person: bool = False  # one person is labeled in each image; bystanders are background

    def is_labeled(self, split: str) -> bool:
        return any(record.masks for record in self.splits.get(split, []))


def find_dataset(directory: Path) -> DatasetIndex:
    """Index the data set in `directory`, or in a wrapper directory that unzipping left there."""
    if not is_directory(directory):
        raise InputError(f"{directory}: no such directory")
    roots = [directory]
    for _ in range(MAX_WRAPPER_DEPTH + 1):
        datasets = [dataset for root in roots if (dataset := _index_layout(root))]
        if datasets:
            break
        roots = [child for root in roots for child in list_directory(root) if child.is_dir()]
    if not datasets:
        raise InputError(f"{directory}: {_explain_unknown_layout(directory)}")
    if len(datasets) > 1:
        example = datasets[0].root
        raise InputError(f"{directory}: contains several data sets; name one, such as {example}")
    [dataset] = datasets
    for root in (directory, dataset.root.parent, dataset.root):
        if root.is_relative_to(directory) and (root / "classes.txt").is_file():
            dataset.class_names = classes.read_classes(root / "classes.txt")
    dataset.splits = {split: records for split, records in dataset.splits.items() if records}
    if not dataset.splits and not any(dataset.errors.values()):
        raise InputError(f"{dataset.root}: the data set has no images")
    return dataset


def write_cihp_labels(
    split_directory: Path, id_: str, parts: np.ndarray, persons: np.ndarray
) -> None:
    """Also creates the directory `Images`, into which the caller writes the image."""
    (split_directory / "Images").mkdir(parents=True, exist_ok=True)
    write_png(split_directory / "Category_ids" / f"{id_}.png", parts)
    write_png(split_directory / "Human_ids" / f"{id_}.png", persons)


def _index_layout(root: Path) -> DatasetIndex | None:
    def has_any(names: Iterable[str]) -> bool:
        return any(is_directory(root / name) for name in names)

    # A CVAT export has the same two directories as LV-MHP-v1, with JSON files and no lists.
    is_export = not any(root.glob("*_list.txt")) and any(root.glob("annotations/*.json"))
    if has_any(["images"]) and has_any(["annotations"]) and not is_export:
        return _index_mhp_v1(root)
    if has_any(["list"]) and has_any(f"{split}/images" for split in SPLITS):
        return _index_mhp_v2(root)
    if has_any(f"{name}/Images" for name in CIHP_DIRECTORIES):
        return _index_cihp(root)
    if has_any(f"{split}_img" for split in SPLITS):
        return _index_parsing_rcnn(root)
    if has_any(_find_lip_entry(root, f"{split}_images") for split in ("train", "val")):
        return _index_lip(root)
    if has_any(["JPEGImages"]) and has_any(["SegmentationClassAug"]):
        return _index_atr(root)
    return None


def _explain_unknown_layout(directory: Path) -> str:
    if any(next(directory.glob(pattern), None) for pattern in ("*.json", "*/*.json")):
        return f"not a data set; if it is an annotation export, run `mhp import {directory}` first"
    return (
        "not a data set; expected Training/Images or Validation/Images (CIHP), images/ with "
        "annotations/ (LV-MHP-v1), list/ with SPLIT/images (LV-MHP-v2), SPLIT_images (LIP), "
        "JPEGImages with SegmentationClassAug (ATR), or SPLIT_img (Parsing R-CNN)"
    )


def _index_mhp_v1(root: Path) -> DatasetIndex:
    dataset = DatasetIndex(root, classes.MHP_V1)
    ids = {split: read_id_list(root / f"{split}_list.txt") for split in SPLITS}
    if not any(ids.values()):
        raise InputError(f"{root}: no image is listed in train_list.txt or test_list.txt")
    if not ids["val"]:
        _check_list_is_absent(root / "val_list.txt")
        train_count = len(ids["train"]) * 3 // 4  # the usual split is 3,000 and 1,000
        ids["train"], ids["val"] = ids["train"][:train_count], ids["train"][train_count:]
    for split in SPLITS:
        _add_mhp_split(dataset, split, ids[split], "images", "annotations")
    return dataset


def _index_mhp_v2(root: Path) -> DatasetIndex:
    dataset = DatasetIndex(root, classes.MHP_V2)
    for split, name in zip(SPLITS, ("train", "val", "test_all"), strict=True):
        ids = read_id_list(root / "list" / f"{name}.txt")
        _add_mhp_split(dataset, split, ids, f"{split}/images", f"{split}/parsing_annos")
    return dataset


def _index_cihp(root: Path) -> DatasetIndex:
    dataset = DatasetIndex(root, _get_named_classes(_get_names(root), classes.CIHP))
    if dataset.class_names == classes.PASCAL and any(root.glob("*/Instance_ids")):
        dataset.class_names = classes.PASCAL_M2FP
    held_out = [name for name in CIHP_DIRECTORIES[1:] if is_directory(root / name / "Images")]
    for split, name in zip(SPLITS, ["Training", *held_out], strict=False):
        directories = f"{name}/Images", f"{name}/Category_ids", f"{name}/Human_ids"
        _add_map_split(dataset, split, None, *directories)
    if not any(record.person_map for records in dataset.splits.values() for record in records):
        _mark_single_person(dataset)
    return dataset


def _index_lip(root: Path) -> DatasetIndex:
    dataset = DatasetIndex(root, _get_named_classes(_get_names(root), classes.LIP))
    for split, prefix in zip(SPLITS, ("train", "val", "testing"), strict=True):
        names = f"{prefix}_images", f"{prefix}_segmentations", f"{split}_id.txt"
        images, parts, id_list = (_find_lip_entry(root, name) for name in names)
        if is_directory(root / images):
            _add_map_split(dataset, split, _read_optional_list(root / id_list), images, parts)
    _mark_single_person(dataset)
    return dataset


def _index_atr(root: Path) -> DatasetIndex:
    """A split without a list gets the images that the other list omits; by default, `train`."""
    dataset = DatasetIndex(root, classes.ATR, single_person=True)
    train_ids, val_ids = (_read_optional_list(root / f"{split}_id.txt") for split in SPLITS[:2])
    listed_ids = {*(train_ids or ()), *(val_ids or ())}
    unlisted_ids = [id_ for id_ in index_images(root, "JPEGImages", []) if id_ not in listed_ids]
    val_ids = val_ids or (unlisted_ids if train_ids else [])
    for split, ids in (("train", train_ids or unlisted_ids), ("val", val_ids)):
        _add_map_split(dataset, split, ids, "JPEGImages", "SegmentationClassAug")
    return dataset


def _index_parsing_rcnn(root: Path) -> DatasetIndex:
    names = [*(path.stem for path in _find_coco_files(root)), *_get_names(root)]
    dataset = DatasetIndex(root, _get_named_classes(names, classes.CIHP))
    for split in SPLITS:
        images = index_images(root, f"{split}_img", dataset.errors[split])
        mask_directory = f"{split}_parsing"
        if not images or not is_directory(root / mask_directory):
            dataset.splits[split] = [ImageRecord(id_, image) for id_, image in images.items()]
            continue
        dataset.splits[split] = []
        for id_, mask_names in _read_parsing_rcnn_masks(root, split).items():
            image = images.get(id_, f"{split}_img/{id_}.jpg")
            masks = tuple(f"{mask_directory}/{name}" for name in mask_names)
            if masks:
                dataset.splits[split].append(ImageRecord(id_, image, masks))
            else:
                dataset.errors[split].append(f"{root / image}: no mask in {mask_directory}")
    return dataset


def _read_parsing_rcnn_masks(root: Path, split: str) -> dict[str, list[str]]:
    """The file names of each image's person masks, by image id."""
    paths = [path for path in _find_coco_files(root) if path.stem.endswith(f"_{split}")]
    if len(paths) != 1:
        raise InputError(
            f"{root}: expected one annotations/NAME_{split}.json, which lists the masks in "
            f"{split}_parsing; there are {len(paths)}"
        )
    try:
        content = json.loads(read_text(paths[0]))
        ids = {image["id"]: parse_id(image["file_name"]) for image in content["images"]}
        masks: dict[str, list[str]] = {id_: [] for id_ in ids.values()}
        for annotation in content["annotations"]:
            masks[ids[annotation["image_id"]]].append(annotation["parsing"])
    except (json.JSONDecodeError, KeyError, TypeError) as error:
        raise InputError(
            f"{paths[0]}: expected COCO JSON with a `parsing` file name in each annotation: {error}"
        ) from None
    return masks


def _add_map_split(
    dataset: DatasetIndex,
    split: str,
    ids: Sequence[str] | None,
    image_directory: str,
    part_directory: str,
    person_directory: str | None = None,
) -> None:
    """Add images whose label maps are named `<id>.png`. With `ids` None, add all of them."""
    errors = dataset.errors[split]
    images, parts, persons = (
        index_images(dataset.root, directory, errors) if directory else {}
        for directory in (image_directory, part_directory, person_directory)
    )
    dataset.splits[split] = []
    for id_ in sorted({*images, *parts, *persons}) if ids is None else ids:
        image = images.get(id_, f"{image_directory}/{id_}.jpg")
        if parts and id_ not in parts:
            errors.append(f"{dataset.root / image}: no mask in {part_directory}")
        elif persons and id_ not in persons:
            errors.append(f"{dataset.root / image}: no mask in {person_directory}")
        else:
            dataset.splits[split].append(
                ImageRecord(id_, image, (), parts.get(id_), persons.get(id_))
            )


def _add_mhp_split(
    dataset: DatasetIndex, split: str, ids: list[str], image_directory: str, mask_directory: str
) -> None:
    """Add images whose person masks are named `<id>_<count>_<index>.png`."""
    if not ids:
        return
    errors = dataset.errors[split]
    images = index_images(dataset.root, image_directory, errors)
    masks_by_id = defaultdict(list)
    for stem, path in index_images(dataset.root, mask_directory, errors).items():
        if match := re.fullmatch(r"(.+)_(\d+)_(\d+)", stem):
            masks_by_id[match[1]].append((int(match[3]), int(match[2]), path))
    is_labeled = split == "train" or any(id_ in masks_by_id for id_ in ids)
    dataset.splits[split] = []
    for id_ in ids:
        image, masks = images.get(id_, f"{image_directory}/{id_}.jpg"), sorted(masks_by_id[id_])
        paths, counts = tuple(path for *_, path in masks), {count for _, count, _ in masks}
        if is_labeled and not masks:
            cause = f"no mask in {mask_directory}"
        elif len(counts) > 1 or len(masks) > max(counts, default=0):
            cause = f"the person counts in {', '.join(paths)} conflict; delete the stale masks"
        elif len(masks) < max(counts, default=0):
            cause = f"only {len(masks)} of its {max(counts)} masks are in {mask_directory}"
        else:
            dataset.splits[split].append(ImageRecord(id_, image, paths))
            continue
        errors.append(f"{dataset.root / image}: {cause}")


def _mark_single_person(dataset: DatasetIndex) -> None:
    """For a data set without person maps: in LIP and ATR, all parts belong to one person."""
    dataset.single_person = dataset.class_names in (classes.LIP, classes.ATR)
    if dataset.class_names == classes.LIP:  # an id is COCOIMAGE_ANNOTATION
        for records in dataset.splits.values():
            # Other ids, such as `img_1`, would put a whole custom data set in one group.
            records[:] = [
                replace(record, group=match[1])
                if (match := re.fullmatch(r"(\d+)_\d+", record.id))
                else record
                for record in records
            ]


def _get_names(directory: Path) -> list[str]:
    """A link's name, and that of its target."""
    return [directory.name, directory.resolve().name]


def _get_named_classes(names: Iterable[str], default: tuple[str, ...]) -> tuple[str, ...]:
    """The classes of the first public data set that one of `names` contains as a word."""
    for name in names:
        for pattern, class_names in CLASSES_BY_DATASET_NAME.items():
            if re.search(rf"(?<![a-z]){pattern}(?![a-z])", name.lower().replace("_", "-")):
                return class_names
    return default


def _find_lip_entry(root: Path, name: str) -> str:
    """LIP's nested archives unpack into up to two levels of directories named after them."""
    archives = ("TrainVal_images", "TrainVal_parsing_annotations", "Testing_images")
    candidates = [f"{f'{archive}/' * depth}{name}" for depth in (1, 2) for archive in archives]
    return next((path for path in (name, *candidates) if (root / path).exists()), name)


def _find_coco_files(root: Path) -> list[Path]:
    return [path for path in list_directory(root / "annotations") if path.suffix == ".json"]


def _read_optional_list(path: Path) -> list[str] | None:
    ids = read_id_list(path)
    if not ids:
        _check_list_is_absent(path)
    return ids or None


def _check_list_is_absent(path: Path) -> None:
    """An empty list must not select the default split, which has other images."""
    if path.exists():
        raise InputError(f"{path}: lists no image; fill it or delete it")
