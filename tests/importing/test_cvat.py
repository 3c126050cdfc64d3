"""Round trips through Datumaro, the library with which CVAT reads and writes COCO."""

import shutil

import datumaro
import numpy as np
import pytest

from mhp.core.image_io import read_image
from mhp.data.layouts import find_dataset
from tests.cli.test_parse import run_mhp
from tests.data.builders import write_noise_image
from tests.importing.builders import (
    SHAPE,
    check_imported,
    make_mask,
    read_imported,
    write_parsed_images,
)

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

CATEGORIES = ["person", "head", "torso"]


def export_subsets(directory, annotations, subsets=("default",)):
    items = []
    for subset in subsets:
        write_noise_image(directory / f"{subset}.png", SHAPE)
        image = datumaro.Image.from_file(str(directory / f"{subset}.png"))
        items.append(datumaro.DatasetItem("a", subset=subset, media=image, annotations=annotations))
    dataset = datumaro.Dataset.from_iterable(items, categories=CATEGORIES)
    dataset.export(str(directory / "export"), "coco", save_media=True)
    return directory / "export"


@pytest.mark.parametrize("has_groups", [False, True])
def test_masks_are_people_although_marked_as_crowds(has_groups, tmp_path):
    masks = [make_mask((x, 0, x + 9, 8), (x, 12, x + 9, 20)) for x in (0, 20)]
    annotations = [
        datumaro.Mask(mask, label=label, attributes={"group_id": group * has_groups})
        for group, mask in enumerate(masks, 1)
        for label in (0, 1)
    ]
    path = export_subsets(tmp_path, annotations) / "annotations/instances_default.json"
    assert '"iscrowd":1' in path.read_text().replace(" ", "")
    assert run_mhp("import", path, "--out", tmp_path / "out") == 0
    assert np.array_equal(read_imported(tmp_path / "out")[1], masks[0] + 2 * masks[1])


def test_subsets_keep_their_splits_and_images(tmp_path):
    annotations = [datumaro.Polygon([0, 0, 9, 0, 9, 9, 0, 9], label=label) for label in (0, 2)]
    subsets = {"train": "Train", "val": "Validation", "test": "Test"}
    export = export_subsets(tmp_path, annotations, subsets.values())
    assert run_mhp("import", export, "--out", tmp_path / "out") == 0
    dataset = find_dataset(tmp_path / "out")
    for split, subset in subsets.items():
        [record] = dataset.splits[split]
        expected = read_image(tmp_path / f"{subset}.png").tobytes()
        assert read_image(dataset.root / record.image).tobytes() == expected

    (export / "images/Test/a.png").unlink()
    assert "no images in" in run_mhp("import", export, "--out", tmp_path / "other")


def test_parsed_images_round_trip_unchanged(tmp_path, rng):
    parsings = write_parsed_images(tmp_path / "upload/images/default", rng, 2)
    (tmp_path / "upload/annotations").mkdir()
    shutil.move(
        tmp_path / "upload/images/default/coco.json",
        tmp_path / "upload/annotations/instances_default.json",
    )
    dataset = datumaro.Dataset.import_from(str(tmp_path / "upload"), "coco_instances")
    dataset.export(
        str(tmp_path / "export"), "coco_instances", save_media=True, segmentation_mode="mask"
    )
    assert run_mhp("import", tmp_path / "export", "--out", tmp_path / "out") == 0
    check_imported(tmp_path / "out", parsings)
