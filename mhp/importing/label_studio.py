"""Label Studio's own JSON format, which keeps each brush region whole, unlike its COCO export."""

# Pydantic copies mutable defaults.
# ruff: noqa: RUF012

import json
from pathlib import Path, PurePosixPath
from typing import Annotated, Any
from urllib.parse import quote
from xml.etree import ElementTree

from pydantic import Field

from mhp.core.errors import InputError
from mhp.core.files import write_text
from mhp.core.image_io import IMAGE_SUFFIXES, check_size
from mhp.formats.brush import encode_brush
from mhp.formats.coco import JsonObject, read_coco
from mhp.importing.export import Annotation, Category, Export, ImageEntry
from mhp.importing.image_files import get_url_path

Percent = Annotated[float, Field(gt=-1e3, lt=1e3)]


class ResultValue(JsonObject):
    polygonlabels: list[str] = []
    brushlabels: list[str] = []
    rectanglelabels: list[str] = []
    ellipselabels: list[str] = []
    bitmasklabels: list[str] = []
    labels: list[str] = []
    points: list[tuple[Percent, Percent]] | None = None
    rle: list[Annotated[int, Field(ge=0, le=255)]] | None = None
    x: Percent = 0
    y: Percent = 0
    width: Percent = 0
    height: Percent = 0
    number: float | None = None
    choices: list[str] = []
    text: list[str] | str = []

    def get_label(self) -> str | None:
        lists = (value for name, value in vars(self).items() if name.endswith("labels"))
        return next((labels[0] for labels in lists if labels), None)


class Result(JsonObject):
    """A region, or one of its attributes. The results of one region have the same id."""

    id: str | None = None
    parent_id: str | None = Field(None, alias="parentID")
    from_name: str = ""
    original_width: Annotated[int, Field(gt=0, lt=100_000)] | None = None
    original_height: Annotated[int, Field(gt=0, lt=100_000)] | None = None
    value: ResultValue = ResultValue()


class Submission(JsonObject):
    """One annotator's work on a task."""

    result: list[Result] = []
    was_cancelled: bool | None = False
    ground_truth: bool | None = False
    created_at: str | None = ""


class Task(JsonObject):
    data: dict[str, Any]
    annotations: list[Submission] = []


def convert_tasks_to_export(tasks: list[Task], group_attribute: str) -> Export:
    """One image entry for each submission, preferred ones first. Unlabeled tasks have none."""
    export = Export(images=[], categories=[], annotations=[], info={"contributor": "Label Studio"})
    labels = {r.value.get_label() for t in tasks for s in t.annotations for r in s.result}
    category_ids = {name: id_ for id_, name in enumerate(sorted(filter(None, labels)))}
    export.categories = [Category(id=id_, name=name) for name, id_ in category_ids.items()]
    for task in tasks:
        submissions = [item for item in task.annotations if not item.was_cancelled]
        submissions.sort(key=lambda s: (bool(s.ground_truth), s.created_at or ""), reverse=True)
        for submission in submissions:
            image = ImageEntry(id=str(len(export.images)), file_name=_get_image_url(task))
            export.images.append(image)
            groups = _get_groups(submission.result, group_attribute)
            for result in submission.result:
                if label := result.value.get_label():
                    image.width, image.height = result.original_width, result.original_height
                    annotation = _convert_region(result.value, image, category_ids[label])
                    annotation.attributes = {group_attribute: groups.get(result.id)}
                    export.annotations.append(annotation)
    return export


def write_tasks(coco_path: Path, tasks_path: Path, image_url: str) -> Path:
    """Write `mhp parse`'s annotations as brush predictions. Returns the labeling config's path."""
    config_path = tasks_path.with_suffix(".xml")
    for path in (tasks_path, config_path):
        if path.exists():
            raise InputError(f"{path}: already exists; choose another --out")
    export = read_coco(coco_path, Export)
    names = export.get_category_names()
    try:
        annotations = export.group_annotations()
        tasks = [
            {
                "data": {"image": image_url + quote(image.file_name)},
                "predictions": [{"result": _build_results(image, annotations[image.id], names)}],
            }
            for image in export.images
        ]
    except ValueError as error:
        raise InputError(f"{coco_path}: {error}") from None
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name="image", value="$image", zoom="true")
    brush = ElementTree.SubElement(view, "BrushLabels", name="label", toName="image")
    for name in names.values():
        ElementTree.SubElement(brush, "Label", value=name)
    ElementTree.indent(view)
    write_text(tasks_path, json.dumps(tasks))
    write_text(config_path, ElementTree.tostring(view, "unicode") + "\n")
    return config_path


def _get_image_url(task: Task) -> str:
    for value in task.data.values():
        if PurePosixPath(get_url_path(str(value))).suffix.lower() in IMAGE_SUFFIXES:
            return str(value)
    raise ValueError(f"a task has no image file name in its data ({', '.join(task.data)})")


def _get_groups(results: list[Result], attribute: str) -> dict[str | None, Any]:
    """By region id: the per-region attribute, or else the top region that it is nested in."""
    parents = {result.id: result.parent_id for result in results if result.parent_id}
    values = {
        result.id: result.value.number or "".join([*result.value.choices, *result.value.text])
        for result in results
        if result.from_name == attribute
    }
    groups = dict(values)
    for region in {*parents, *parents.values()}:
        root = region
        for _ in parents:  # bounded, in case of a cycle
            root = parents.get(root, root)
        groups[region] = values.get(region) or values.get(root) or f"region {root}"
    return groups


def _convert_region(value: ResultValue, image: ImageEntry, category_id: int) -> Annotation:
    if not (image.width and image.height):
        raise ValueError(f"{image.file_name}: a region has no original_width or original_height")
    scale_x, scale_y = image.width / 100, image.height / 100
    polygon = [number for x, y in value.points or [] for number in (x * scale_x, y * scale_y)]
    return Annotation(
        image_id=image.id,
        category_id=category_id,
        bbox=[value.x * scale_x, value.y * scale_y, value.width * scale_x, value.height * scale_y],
        segmentation=[polygon],
        label_studio_brush=bytes(value.rle or []),
    )


def _build_results(
    image: ImageEntry, annotations: list[Annotation], names: dict[int, str]
) -> list[dict[str, Any]]:
    """Each part's region is nested in that of its person."""
    shape = image.height or 0, image.width or 0
    check_size(shape, image.file_name)
    person_regions = {
        annotation.get_group("group_id"): f"region{index}"
        for index, annotation in enumerate(annotations)
        if names[annotation.category_id] == "person" and annotation.get_group("group_id")
    }
    results = []
    for index, annotation in enumerate(annotations):
        rle, label = encode_brush(annotation.decode_mask(shape)), names[annotation.category_id]
        result = {
            "id": f"region{index}",
            "type": "brushlabels",
            "from_name": "label",
            "to_name": "image",
            "original_width": image.width,
            "original_height": image.height,
            "image_rotation": 0,
            "value": {"format": "rle", "rle": rle, "brushlabels": [label]},
        }
        parent = person_regions.get(annotation.get_group("group_id"), result["id"])
        results.append(result if parent == result["id"] else result | {"parentID": parent})
    return results
