import json
import shutil

import numpy as np
import pytest

from mhp.core.errors import InputError
from mhp.core.image_io import read_labels, write_png
from mhp.data import classes
from mhp.data.layouts import find_dataset
from mhp.data.validation import validate_dataset
from tests.data.builders import (
    convert_to_cihp,
    parse_labels,
    read_contents,
    write_cihp_image,
    write_part_maps,
)

PARTS = parse_labels("0ef0", "055x")


def get_ids(dataset):
    return {split: [record.id for record in records] for split, records in dataset.splits.items()}


def test_cihp_layout_reads_like_mhp_v1(scenes, tmp_path):
    root = convert_to_cihp(scenes, tmp_path / "download" / "instance-level_human_parsing")
    assert read_contents(root.parent) == read_contents(scenes)
    assert find_dataset(root).class_names == classes.MHP_V1


def test_testing_directory_replaces_missing_validation_directory(scenes, tmp_path):
    root = convert_to_cihp(scenes, tmp_path / "pascal", ("Training", "Testing"))
    assert list(find_dataset(root).splits) == ["train", "val"]


def test_mhp_v2_layout_reads_like_mhp_v1(scenes, tmp_path):
    root = tmp_path / "v2"
    for split, records in find_dataset(scenes).splits.items():
        for directory in ("list", f"{split}/images"):
            (root / directory).mkdir(parents=True, exist_ok=True)
        name = "test_all" if split == "test" else split
        (root / "list" / f"{name}.txt").write_text("\n".join(r.id for r in records))
        for record in records:
            shutil.copy(scenes / record.image, root / split / "images")
            for mask in map(scenes.joinpath, record.masks):
                red = read_labels(mask)[..., None] * np.array([1, 0, 0], np.uint8)
                write_png(root / split / "parsing_annos" / mask.name, red)
    assert read_contents(root) == read_contents(scenes)
    shutil.rmtree(root / "test" / "parsing_annos")
    report = validate_dataset(root)
    assert not report.errors and not report.dataset.is_labeled("test")
    assert report.dataset.class_names[58] == "other-lower-body"


@pytest.mark.parametrize(("name", "expected"), [("CIHP", classes.CIHP), ("MHP-v2", classes.MHP_V2)])
def test_parsing_rcnn_layout_reads_like_mhp_v1(name, expected, scenes, tmp_path):
    root = tmp_path / "data"
    for split, records in find_dataset(scenes).splits.items():
        for directory in ("annotations", f"{split}_img", f"{split}_parsing"):
            (root / directory).mkdir(parents=True, exist_ok=True)
        content = {"images": [], "annotations": []}
        for index, record in enumerate(records):
            shutil.copy(scenes / record.image, root / f"{split}_img")
            content["images"].append({"id": index, "file_name": f"{record.id}.jpg"})
            for person, mask in enumerate(record.masks):
                shutil.copy(scenes / mask, root / f"{split}_parsing/{record.id}-{person}.png")
                annotation = {"image_id": index, "parsing": f"{record.id}-{person}.png"}
                content["annotations"].append(annotation)
        (root / f"annotations/{name}_{split}.json").write_text(json.dumps(content))
    assert read_contents(root) == read_contents(scenes)
    assert find_dataset(root).class_names == expected
    (root / f"annotations/{name}_val.json").unlink()
    with pytest.raises(InputError, match=r"annotations/NAME_val\.json"):
        find_dataset(root)


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        ("{split}_images", "{split}_segmentations"),
        ("TrainVal_images/{split}_images", "TrainVal_parsing_annotations/{split}_segmentations"),
        (
            "TrainVal_images/TrainVal_images/{split}_images",
            "TrainVal_parsing_annotations/TrainVal_parsing_annotations/{split}_segmentations",
        ),
        ("lip/{directory}/Images", "lip/{directory}/Category_ids"),
    ],
)
def test_lip_is_read_as_one_person_in_each_arrangement(images, masks, tmp_path):
    root = tmp_path / "download"
    for split, directory, id_ in (("train", "Training", "7_1"), ("val", "Validation", "8_2")):
        paths = [root / name.format(split=split, directory=directory) for name in (images, masks)]
        write_part_maps(*paths, {id_: PARTS})
    dataset = find_dataset(root)
    assert dataset.single_person and dataset.class_names[10] == "jumpsuit"
    assert get_ids(dataset) == {"train": ["7_1"], "val": ["8_2"]}
    assert dataset.splits["train"][0].group == "7"
    parts, persons, _ = read_contents(root)["val", "8_2"]
    assert (parts, persons) == (PARTS.tolist(), parse_labels("0110", "011x").tolist())


def test_lip_lists_select_the_images(tmp_path):
    directory = tmp_path / "TrainVal_images"
    masks = tmp_path / "TrainVal_parsing_annotations/train_segmentations"
    write_part_maps(directory / "train_images", masks, {"1_1": PARTS, "2_2": PARTS})
    (directory / "train_id.txt").write_text("2_2\n")
    assert get_ids(find_dataset(tmp_path)) == {"train": ["2_2"]}


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        ({}, {"train": ["1_1", "1_2", "1_3"]}),
        ({"val": "1_2"}, {"train": ["1_1", "1_3"], "val": ["1_2"]}),
        ({"train": "1_2"}, {"train": ["1_2"], "val": ["1_1", "1_3"]}),
        ({"train": "1_3", "val": "1_2"}, {"train": ["1_3"], "val": ["1_2"]}),
    ],
)
def test_atr_splits_follow_the_lists(lists, expected, tmp_path):
    root = tmp_path / "humanparsing"
    parts = dict.fromkeys(["1_1", "1_2", "1_3"], PARTS)
    write_part_maps(root / "JPEGImages", root / "SegmentationClassAug", parts)
    for split, text in lists.items():
        (root / f"{split}_id.txt").write_text(text)
    dataset = find_dataset(tmp_path)
    assert get_ids(dataset) == expected and not dataset.splits["train"][0].group
    assert dataset.single_person and len(dataset.class_names) == 18


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mhpv2", classes.MHP_V2),
        ("LV_MHP_v2", classes.MHP_V2),
        ("pascal-person-part", classes.PASCAL_M2FP),
        ("clips", classes.CIHP),
    ],
)
def test_m2fp_directory_name_selects_the_classes(name, expected, tmp_path):
    write_cihp_image(tmp_path / name / "Training", "a", *[parse_labels("01")] * 2)
    (tmp_path / name / "Training/Instance_ids").mkdir()
    dataset = find_dataset(tmp_path / name)
    assert dataset.class_names == expected and not dataset.single_person


def test_empty_list_never_moves_validation_to_other_images(scenes):
    (scenes / "val_list.txt").write_text("\n")
    with pytest.raises(InputError, match=r"val_list\.txt: lists no image"):
        find_dataset(scenes)


def test_last_quarter_is_validation_without_a_list(scenes):
    (scenes / "val_list.txt").unlink()
    (scenes / "train_list.txt").write_text("\n".join(f"train{n:05}.jpg" for n in range(8)))
    assert get_ids(find_dataset(scenes))["val"] == ["train00006", "train00007"]


def test_messy_copy_reads_like_the_original(scenes, tmp_path):
    expected = read_contents(scenes)
    (scenes / "val_list.txt").write_bytes(
        b"\xef\xbb\xbfimages\\val00000.jpg \r\n\r\nval00001\r\nval00002.JPG"
    )
    (scenes / "images/val00000.jpg").rename(scenes / "images/val00000.JPG")
    (scenes / "images/val00001.jpg").rename(scenes / "images/val00001.jpeg")
    for name in ("images/._val00002.jpg", "images/Thumbs.db", "annotations/.DS_Store"):
        (scenes / name).write_text("not an image")
    wrapper = tmp_path / "unzipped"
    shutil.copytree(scenes, wrapper / "__MACOSX" / "data")
    shutil.move(scenes, wrapper / "data")
    assert read_contents(wrapper) == expected


def test_decomposed_file_name_matches_composed_id(tmp_path):
    write_part_maps(tmp_path / "val_images", tmp_path / "val_segmentations", {"e\u0301": PARTS})
    (tmp_path / "val_id.txt").write_text("\u00e9", encoding="utf-8")
    assert list(read_contents(tmp_path)) == [("val", "\u00e9")]


def test_linked_split_is_read_and_broken_link_is_refused(scenes, tmp_path):
    root = convert_to_cihp(scenes, tmp_path / "data")
    (root / "Validation").rename(tmp_path / "disk")
    (root / "Validation").symlink_to(tmp_path / "disk")
    assert read_contents(root) == read_contents(scenes)
    (tmp_path / "disk").rename(tmp_path / "unmounted")
    with pytest.raises(InputError, match="Validation: a broken symbolic link"):
        find_dataset(root)


def test_annotation_export_is_referred_to_import(tmp_path):
    for directory in ("images", "annotations"):
        (tmp_path / directory).mkdir()
    (tmp_path / "annotations/instances_default.json").write_text("{}")
    with pytest.raises(InputError, match="run `mhp import"):
        find_dataset(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("background", "1 names"),
        ("\n".join(map(str, range(256))), "256 names"),
        ("a\nb\nb", "'b'"),
        ("hat\nBackground", "first line"),
    ],
)
def test_invalid_class_list_is_refused(text, message, tmp_path):
    (tmp_path / "classes.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        classes.read_classes(tmp_path / "classes.txt")
