import json

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from mhp.data.layouts import find_dataset
from tests.cli.test_parse import run_mhp
from tests.data.builders import make_exif, write_noise_image
from tests.importing.builders import (
    SHAPE,
    check_imported,
    make_mask,
    read_imported,
    write_parsed_images,
)

VEST, PERSON, BELT = range(3)
CATEGORIES = [{"id": id_, "name": name} for id_, name in enumerate(["vest", "Person", "belt"])]


def make_annotation(category, left, top, right, bottom, **fields):
    polygon = [left, top, right, top, right, bottom, left, bottom]
    return {"image_id": 0, "category_id": category, "segmentation": [polygon], **fields}


def write_coco(path, annotations, names=("a.jpg",), categories=CATEGORIES, **image):
    images = [
        {"id": id_, "file_name": name, "width": 40, "height": 20} | image
        for id_, name in enumerate(names)
    ]
    path.write_text(
        json.dumps({"images": images, "categories": categories, "annotations": annotations})
    )


@pytest.fixture
def run_import(tmp_path):
    write_noise_image(tmp_path / "a.jpg", SHAPE)

    def run(annotations, *options, **fields):
        write_coco(tmp_path / "export.json", annotations, **fields)
        return run_mhp("import", tmp_path / "export.json", "--out", tmp_path / "out", *options)

    return run


def test_owners_come_from_groups_or_enclosing_people(run_import, tmp_path, capsys):
    people = [make_annotation(PERSON, 0, 0, 20, 20), make_annotation(PERSON, 14, 0, 30, 20)]
    parts = [
        make_annotation(BELT, 2, 8, 10, 10),  # listed before the vest under it
        make_annotation(VEST, 2, 2, 10, 18),
        make_annotation(VEST, 22, 2, 28, 18),
        make_annotation(VEST, 15, 2, 19, 6),  # inside both people
        make_annotation(VEST, 32, 2, 38, 6, attributes={"group_id": 1234567}),
        make_annotation(BELT, 32, 10, 38, 12, attributes={"group_id": 1234567.0}),
        make_annotation(VEST, 32, 14, 38, 18, attributes={"group_id": 0}),  # inside nobody
    ]
    assert run_import(people + parts) == 0
    assert "parts: 7, with an unknown owner: 2" in capsys.readouterr().out
    assert (tmp_path / "out/classes.txt").read_text().split() == ["background", "vest", "belt"]
    names, persons = read_imported(tmp_path / "out")
    pixels = [9, 4, 4, 4, 4, 11, 15, 0], [5, 5, 25, 17, 35, 35, 35, 0]
    assert names[pixels].tolist() == ["belt", *["vest"] * 4, "belt", "vest", "background"]
    assert persons[pixels].tolist() == [2, 2, 3, 255, 1, 1, 255, 0]


def test_crowds_and_people_without_parts_are_unknown(run_import, tmp_path):
    rle = coco_mask.encode(np.asfortranarray(make_mask((0, 0, 20, 20)), np.uint8))
    rle["counts"] = rle["counts"].decode()
    annotations = [
        {"image_id": 0, "category_id": PERSON, "iscrowd": 1, "segmentation": rle},
        make_annotation(VEST, 0, 0, 4, 4),
        make_annotation(PERSON, 10, 0, 15, 10),  # in front of the crowd
        make_annotation(VEST, 10, 0, 14, 4),
        make_annotation(PERSON, 22, 0, 26, 10),
        {"image_id": 0, "category_id": BELT, "bbox": [30, 0, 4, 4]},
    ]
    assert run_import(annotations) == 0
    names, persons = read_imported(tmp_path / "out")
    columns = [1, 6, 11, 23, 31, 38]
    assert names[1, columns].tolist() == ["vest", "255", "vest", "255", "255", "background"]
    assert persons[1, columns].tolist() == [255, 255, 1, 255, 255, 0]


def test_person_boxes_assign_parts(run_import, tmp_path):
    boxes = [{"image_id": 0, "category_id": PERSON, "bbox": [x, 0, 10, 20]} for x in (0, 20)]
    assert run_import([*boxes, *(make_annotation(VEST, x, 0, x + 5, 5) for x in (0, 20))]) == 0
    assert read_imported(tmp_path / "out")[1][1, [1, 8, 21]].tolist() == [1, 0, 2]


def test_export_without_owners_is_refused_before_training(run_import, tmp_path, capsys):
    assert run_import([make_annotation(VEST, 0, 0, 5, 5)]) == 0
    assert "--single-person" in capsys.readouterr().err
    assert run_mhp("inspect", tmp_path / "out") != 0
    assert "no part has an owner" in capsys.readouterr().out


def test_single_person_option_assigns_all_parts(run_import, tmp_path):
    parts = [make_annotation(VEST, 0, 0, 5, 5), make_annotation(BELT, 9, 9, 12, 12)]
    assert run_import(parts, "--single-person") == 0
    expected = make_mask((0, 0, 5, 5), (9, 9, 12, 12))
    assert np.array_equal(read_imported(tmp_path / "out")[1], expected)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize(("size", "box"), [((40, 20), (15, 0, 20, 10)), ((20, 40), (0, 0, 10, 5))])
def test_declared_size_selects_stored_or_displayed_frame(name, size, box, run_import, tmp_path):
    write_noise_image(tmp_path / name, SHAPE, exif=make_exif(6))
    part = make_annotation(VEST, 0, 0, 10, 5, group_id=1)
    assert run_import([part], names=[name], width=size[0], height=size[1]) == 0
    assert np.array_equal(read_imported(tmp_path / "out")[1], make_mask(box, shape=(40, 20)))
    assert run_mhp("inspect", tmp_path / "out") == 0


def test_output_of_parse_imports_unchanged(tmp_path, rng):
    parsings = write_parsed_images(tmp_path, rng, 5)
    arguments = "import", tmp_path / "coco.json", "--out", tmp_path / "out"
    assert run_mhp(*arguments) == 0
    check_imported(tmp_path / "out", parsings)
    assert len(find_dataset(tmp_path / "out").splits["val"]) == 1
    assert "is not empty" in run_mhp(*arguments)


def test_import_fills_the_empty_working_directory(run_import, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    assert run_import([make_annotation(VEST, 0, 0, 5, 5)], "--out", ".") == 0
    assert sorted(p.name for p in (tmp_path / "empty").iterdir()) == ["Training", "classes.txt"]


def write_roboflow_split(directory, names, parent="vest"):
    categories = [{"id": 0, "name": parent, "supercategory": "none"}] + [
        {"id": id_, "name": name, "supercategory": parent}
        for id_, name in ((1, "hat"), (2, "vest"))
    ]
    for name in names:
        write_noise_image(directory / name, SHAPE)
    parts = [make_annotation(2, 0, 0, 5, 5, image_id=index) for index in range(len(names))]
    write_coco(directory / "_annotations.coco.json", parts, names, categories)


@pytest.mark.parametrize("parent", ["vest", "garments", "person"])
def test_roboflow_directory_keeps_its_splits(parent, tmp_path):
    for split in ("train", "valid", "test"):
        write_roboflow_split(tmp_path / "export" / split, [f"{split}.jpg"], parent)
    assert run_mhp("import", tmp_path / "export", "--out", tmp_path / "out") == 0
    dataset = find_dataset(tmp_path / "out")
    assert dataset.class_names == ("background", "hat", "vest")
    ids = {split: [record.id for record in records] for split, records in dataset.splits.items()}
    assert ids == {"train": ["train"], "val": ["valid"], "test": ["test"]}


def test_roboflow_variants_of_an_image_stay_in_one_split(tmp_path):
    names = [f"{image}_jpg.rf.{variant}.jpg" for image in "ab" for variant in range(5)]
    write_roboflow_split(tmp_path / "train", names)
    assert run_mhp("import", tmp_path, "--out", tmp_path / "out", "--val-share", 0.5) == 0
    splits = find_dataset(tmp_path / "out").splits.values()
    assert sorted("".join(r.id[0] for r in records) for records in splits) == ["aaaaa", "bbbbb"]


@pytest.mark.parametrize(
    ("changes", "fields", "message"),
    [
        ({}, {"names": ["b.jpg"]}, "b.jpg: no such image"),
        ({}, {"names": ["a.jpg", "./a.jpg"]}, "listed 2 times; keep one"),
        ({}, {"width": 80}, "labeled at 80x20"),
        ({"category_id": 9}, {}, "annotations.0: unknown image or category"),
        ({"segmentation": {"size": [20, 40], "counts": [3, 4]}}, {}, "does not fit"),
        ({"segmentation": []}, {}, "no part has a polygon"),
        ({"segmentation": 3}, {}, "annotations.0.segmentation"),
        ({"category_id": 1}, {"categories": CATEGORIES[1:2]}, "no category besides"),
        ({"category_id": 1, "parsing": "a.png"}, {"categories": CATEGORIES[1:2]}, "Parsing R-CNN"),
    ],
)
def test_invalid_export_gets_one_line_and_leaves_nothing(
    changes, fields, message, run_import, tmp_path
):
    error = run_import([make_annotation(VEST, 0, 0, 5, 5) | changes], **fields)
    assert message in error and "\n" not in error
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jpg", "export.json"]


def test_more_than_254_people_are_refused(run_import):
    parts = [make_annotation(VEST, 0, 0, 5, 5, group_id=group) for group in range(1, 256)]
    assert "255 people are past the limit of 254" in run_import(parts)
