"""Round trips through Label Studio's own converter."""

import json

import numpy as np
import pytest
from label_studio_sdk.converter import Converter, brush
from label_studio_sdk.label_interface import LabelInterface

from tests.cli.test_parse import run_mhp
from tests.data.builders import make_exif, write_noise_image
from tests.importing.builders import (
    SHAPE,
    check_imported,
    make_mask,
    read_imported,
    write_parsed_images,
)

LABELS = "".join(f'<Label value="{name}"/>' for name in ("person", "head", "torso"))
CONFIG = (
    '<View><Image name="image" value="$image"/><{0} name="label" toName="image">{1}</{0}></View>'
)


def make_region(kind, label, value, shape, **fields):
    return {
        "type": kind,
        "from_name": "label",
        "to_name": "image",
        "original_height": shape[0],
        "original_width": shape[1],
        "value": value | {kind: [label]},
    } | fields


def make_polygon(label, box, shape=SHAPE, **fields):
    left, top, right, bottom = 100 * np.array(box) / np.tile(shape[::-1], 2)
    points = [[left, top], [right, top], [right, bottom], [left, bottom]]
    return make_region("polygonlabels", label, {"points": points}, shape, **fields)


def make_brush(label, *boxes):
    rle = brush.mask2rle(make_mask(*boxes).astype(np.uint8) * 255)
    return make_region("brushlabels", label, {"format": "rle", "rle": rle}, SHAPE)


@pytest.fixture
def run_import(tmp_path):
    """Export one task's annotations in `export_format`, and import the result."""
    write_noise_image(tmp_path / "a.jpg", SHAPE)

    def run(export_format, *annotations):
        annotations = [{"result": a} if isinstance(a, list) else a for a in annotations]
        task = {"id": 1, "data": {"image": str(tmp_path / "a.jpg")}, "annotations": annotations}
        path = tmp_path / "tasks.json"
        path.write_text(json.dumps([task]))
        if export_format != "JSON":
            tag = "PolygonLabels" if export_format == "COCO" else "BrushLabels"
            converter = Converter(CONFIG.format(tag, LABELS), tmp_path, download_resources=False)
            converter.convert(str(path), str(tmp_path / "export"), export_format, is_dir=False)
            path = tmp_path / "export"
        return run_mhp("import", path, "--images", tmp_path, "--out", tmp_path / "out")

    return run


@pytest.mark.parametrize("export_format", ["COCO", "JSON"])
@pytest.mark.parametrize("orientation", [1, 3, 5, 6, 8])
def test_polygons_follow_the_displayed_image(export_format, orientation, run_import, tmp_path):
    write_noise_image(tmp_path / "a.jpg", SHAPE, exif=make_exif(orientation))
    shape, box = SHAPE[::-1] if orientation > 4 else SHAPE, (2, 4, 12, 10)
    regions = [make_polygon(label, box, shape) for label in ("person", "head")]
    assert run_import(export_format, regions) == 0
    assert np.array_equal(read_imported(tmp_path / "out")[1], make_mask(box, shape=shape))


@pytest.mark.parametrize("export_format", ["COCO", "JSON"])
def test_newest_annotation_of_a_task_is_imported(export_format, run_import, tmp_path, capsys):
    annotations = [
        {"result": [make_polygon("head", (day, 0, 30, 9))], "created_at": f"2024-01-0{day}"}
        for day in (1, 3, 2, 4)
    ]
    annotations[-1]["was_cancelled"] = True
    assert run_import(export_format, *annotations) == 0
    assert np.array_equal(read_imported(tmp_path / "out")[0] == "head", make_mask((3, 0, 30, 9)))
    assert "same images, left out: 2" in capsys.readouterr().out


@pytest.mark.parametrize("upper_label", ["head", "torso"])
def test_person_in_two_components_is_never_two_people(upper_label, run_import, tmp_path):
    upper, lower = (2, 0, 12, 8), (2, 12, 12, 20)
    regions = [
        make_brush("person", upper, lower),
        make_brush(upper_label, upper),
        make_brush("torso", lower),
    ]
    assert "export as JSON" in run_import("BRUSH_TO_COCO", regions)
    assert run_import("JSON", regions) == 0
    assert np.array_equal(read_imported(tmp_path / "out")[1], make_mask(upper, lower))


@pytest.mark.parametrize("export_format", ["BRUSH_TO_COCO", "JSON"])
def test_two_brushed_people_stay_two(export_format, run_import, tmp_path):
    boxes = (2, 2, 12, 18), (22, 2, 32, 18)
    regions = [make_brush(label, box) for label in ("person", "head") for box in boxes]
    assert run_import(export_format, regions) == 0
    assert read_imported(tmp_path / "out")[1][9, [6, 16, 26]].tolist() == [1, 0, 2]


def test_nested_regions_and_region_attributes_name_owners(run_import, tmp_path):
    links = [{}, {"parentID": "0"}, {"parentID": "1"}, {}, {}, {}]
    regions = [
        make_polygon("head", (5 * index, 0, 5 * index + 4, 9), id=str(index), **link)
        for index, link in enumerate(links)
    ]
    regions += [{"id": id_, "from_name": "group_id", "value": {"number": 7}} for id_ in "34"]
    regions.append({"type": "relation", "from_id": "0", "to_id": "5"})
    assert run_import("JSON", regions) == 0
    assert read_imported(tmp_path / "out")[1][1, 1:30:5].tolist() == [2, 2, 2, 1, 1, 255]


def test_parsed_images_round_trip_as_brush_tasks(tmp_path, rng):
    parsings, path = write_parsed_images(tmp_path, rng, 3), tmp_path / "tasks.json"
    assert run_mhp("label-studio", tmp_path / "coco.json", "--out", path) == 0
    interface, tasks = (
        LabelInterface(path.with_suffix(".xml").read_text()),
        json.loads(path.read_text()),
    )
    interface.validate()
    for task, parsing in zip(tasks, parsings.values(), strict=True):
        [prediction] = task["predictions"]
        assert interface.validate_prediction(prediction)
        alpha = brush.decode_rle(prediction["result"][0]["value"]["rle"])[3::4]
        assert np.array_equal(alpha.reshape(SHAPE) > 0, parsing.mask(1))
    for task in tasks[:2]:
        task["annotations"] = task["predictions"]
    path.write_text(json.dumps(tasks))
    assert "already exists" in run_mhp("label-studio", tmp_path / "coco.json", "--out", path)

    assert run_mhp("import", path, "--out", tmp_path / "out") == 0
    del parsings["image 2"]  # an unlabeled task is not a negative example
    assert len(list(tmp_path.glob("out/*/Images/*"))) == 2
    check_imported(tmp_path / "out", parsings)
