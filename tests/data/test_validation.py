import shutil

import numpy as np
import pytest
from PIL import Image

from mhp.core.image_io import read_image, read_labels, write_png
from mhp.data.classes import write_classes
from mhp.data.validation import validate_dataset
from tests.data.builders import (
    make_exif,
    parse_labels,
    read_contents,
    write_cihp_image,
    write_noise_image,
)


def get_first_mask(root, id_):
    return min((root / "annotations").glob(f"{id_}_*"))


def rotate_image(root, id_, orientation, turns, rotate_masks, suffix=".png"):
    """Store an image rotated, with the EXIF tag that undoes the rotation."""
    path = root / "images" / f"{id_}.jpg"
    rotated = Image.fromarray(np.rot90(np.array(read_image(path)), turns))
    path.unlink()
    rotated.save(path.with_suffix(suffix), exif=make_exif(orientation))
    for mask in (root / "annotations").glob(f"{id_}_*") if rotate_masks else ():
        write_png(mask, np.rot90(read_labels(mask), turns))


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_masks_may_match_stored_or_displayed_pixels(suffix, scenes):
    expected = [item[:2] for item in read_contents(scenes).values()]
    rotate_image(scenes, "train00000", 6, 1, True, suffix)
    rotate_image(scenes, "train00001", 8, 3, False, suffix)
    assert [item[:2] for item in read_contents(scenes).values()] == expected


@pytest.mark.parametrize("rotate_masks", [False, True])
def test_upside_down_image_follows_other_rotated_images(scenes, rotate_masks):
    expected = read_contents(scenes)
    rotate_image(scenes, "train00000", 6, 1, rotate_masks)
    rotate_image(scenes, "val00000", 3, 2, rotate_masks)
    assert read_contents(scenes) == expected
    assert validate_dataset(scenes).unclear_rotation == ["images/val00000.png"]


def test_validation_reports_all_errors_at_once(scenes, rng):
    write_png(get_first_mask(scenes, "train00000"), rng.integers(0, 255, (48, 64, 3), np.uint8))
    for mask in (scenes / "annotations").glob("train00001_*"):
        write_png(mask, np.ones((10, 20), np.uint8))
    write_png(get_first_mask(scenes, "train00002"), np.full((48, 64), 19, np.uint8))
    for mask in (scenes / "annotations").glob("train00003_*"):
        mask.unlink()
    get_first_mask(scenes, "train00004").unlink()
    with (scenes / "val_list.txt").open("a") as file:
        file.write("train00005.jpg")
    shutil.copy(get_first_mask(scenes, "train00006"), scenes / "annotations/train00006_09_01.png")
    mask = get_first_mask(scenes, "train00007")
    shutil.copy(mask, mask.with_name(mask.name.replace("_01.png", "_09.png")))
    errors = sorted(validate_dataset(scenes).errors, key=lambda error: error.split("/train0")[1])
    causes = ["color preview", "is 20x10", "label 19", "no mask", "only", "also in train"]
    for index, (error, cause) in enumerate(zip(errors, [*causes, "stale", "stale"], strict=True)):
        assert f"train{index:05}" in error and cause in error


@pytest.mark.parametrize(
    ("parts", "persons", "message"),
    [
        ("011", "0xx", "no part has an owner"),
        ("011", "000", "no part has an owner"),
        ("000", "011", "every mask is background"),
        ("0xx", "0xx", "every mask is background"),
        ("011", None, "no Human_ids"),
    ],
)
def test_data_set_without_people_gets_one_error(parts, persons, message, tmp_path):
    root = tmp_path / "data"
    for id_ in "ab":
        write_cihp_image(
            root / "Training", id_, parse_labels(parts), parse_labels(persons or "000")
        )
    if not persons:
        shutil.rmtree(root / "Training/Human_ids")
    [error] = validate_dataset(root).errors
    assert message in error
    assert not validate_dataset(root, require_people=False).errors


def test_unlabeled_and_empty_held_out_splits_are_valid(tmp_path):
    write_cihp_image(tmp_path / "Training", "a", *[parse_labels("01")] * 2)
    write_cihp_image(tmp_path / "Validation", "b", *[parse_labels("00")] * 2)
    write_noise_image(tmp_path / "Testing/Images/c.jpg", (1, 2))
    assert not validate_dataset(tmp_path).errors


def test_side_without_partner_is_an_error(tmp_path):
    write_cihp_image(tmp_path / "Training", "a", *[parse_labels("01")] * 2)
    write_classes(tmp_path / "classes.txt", ["background", "l_arm", "r_arm", "LeftLeg"])
    report = validate_dataset(tmp_path)
    [error] = report.errors
    assert "'LeftLeg'" in error and report.mirror_pairs == [("l_arm", "r_arm")]


def test_changed_mask_changes_only_its_digest(scenes):
    before = validate_dataset(scenes).dataset.splits["val"]
    write_png(get_first_mask(scenes, "val00001"), np.ones((48, 64), np.uint8))
    after = validate_dataset(scenes).dataset.splits["val"]
    assert [a == b for a, b in zip(before, after, strict=True)] == [True, False, True]


def test_statistics_match_a_known_image(tmp_path):
    parts, persons = parse_labels("1120", "1002"), parse_labels("1120", "2002")
    write_cihp_image(tmp_path / "Training", "a", parts, persons)
    write_classes(tmp_path / "classes.txt", ["background", "hat", "bag"])
    assert validate_dataset(tmp_path).statistics["train"] == {
        "images": 1,
        "persons": 2,
        "mean_box_iou": 25,
        "photos_by_people": {"2": 1},
        "people_by_class": {"hat": 2, "bag": 1},
        "people_by_height": {"1-1": 1, "2-3": 1},
        "photos_by_box_iou": {"20-30": 1},
        "photo_size": dict.fromkeys(["smallest", "mean", "largest"], [4, 2]),  # noqa: RUF024
        "person_size": {"smallest": [2, 1], "mean": [3, 2], "largest": [4, 2]},
    }
