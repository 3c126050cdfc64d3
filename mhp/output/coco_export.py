"""COCO JSON, with a run-length mask for each person and for each of their parts."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from mhp.data.ground_truth import find_run_starts
from mhp.structures.parsing import Parsing

JsonDict = dict[str, Any]


def build_annotations(parsing: Parsing) -> list[JsonDict]:
    """A part's category is its label, and `person` comes after the last part."""
    parts, persons = (np.ascontiguousarray(m.T) for m in (parsing.parts, parsing.persons))
    starts = find_run_starts(parts, persons)  # COCO's runs are column-major
    labels, run_persons = parts.ravel()[starts], persons.ravel()[starts]
    height, width = parsing.parts.shape

    def build_annotation(is_selected: np.ndarray, category: int, person: int) -> JsonDict:
        boundaries = starts[np.diff(is_selected, prepend=False)]
        counts = np.diff(boundaries, prepend=0, append=height * width).tolist()
        mask = coco_mask.frPyObjects({"size": [height, width], "counts": counts}, height, width)
        return {
            "category_id": category,
            "segmentation": {"size": [height, width], "counts": mask["counts"].decode()},
            "area": int(coco_mask.area(mask)),
            "bbox": coco_mask.toBbox(mask).tolist(),
            "iscrowd": 0,
            "score": float(parsing.scores[person - 1]),
            "attributes": {"group_id": person},
        }

    annotations = []
    for person in np.unique(run_persons[run_persons > 0]).tolist():
        is_person = run_persons == person
        annotations.append(build_annotation(is_person, len(parsing.class_names), person))
        for label in np.unique(labels[is_person]).tolist():
            annotations.append(build_annotation(is_person & (labels == label), label, person))
    return annotations


def build_document(
    entries: Iterable[tuple[JsonDict, list[JsonDict]]], class_names: tuple[str, ...]
) -> JsonDict:
    """Number each image's `images` entry and its annotations."""
    images: list[JsonDict] = []
    annotations: list[JsonDict] = []
    for image, image_annotations in entries:
        images.append({"id": len(images) + 1} | image)
        for annotation in image_annotations:
            annotations.append({"id": len(annotations) + 1, "image_id": len(images)} | annotation)
    names = enumerate([*class_names[1:], "person"], 1)
    return {
        "info": {"description": "Model-labeled by mhp"},
        "images": images,
        "categories": [{"id": id_, "name": name} for id_, name in names],
        "annotations": annotations,
    }
