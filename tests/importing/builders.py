"""Exports for the importer's tests, and access to what it writes."""

import json

import numpy as np

from mhp.core.image_io import read_labels
from mhp.output.coco_export import build_annotations, build_document
from mhp.structures.parsing import Parsing
from tests.data.builders import write_noise_image

SHAPE = (20, 40)


def make_mask(*boxes, shape=SHAPE):
    mask = np.zeros(shape, bool)
    for left, top, right, bottom in boxes:
        mask[top:bottom, left:right] = True
    return mask


def read_imported(root, id_="a"):
    """The class name and the person number of each pixel. Ignored parts are named `255`."""
    names = (root / "classes.txt").read_text().splitlines()
    [parts], [persons] = (root.glob(f"*/{kind}_ids/{id_}.png") for kind in ("Category", "Human"))
    return np.array([*names, *map(str, range(len(names), 256))])[read_labels(parts)], read_labels(
        persons
    )


def write_parsed_images(directory, rng, count, person_count=12):
    """Random results, with their images and the coco.json of `mhp parse`."""
    names, parsings, entries = ("background", "head", "a<b & c"), {}, []
    for id_ in (f"image {index}" for index in range(count)):
        persons = rng.integers(0, person_count + 1, SHAPE, np.uint8)
        parts = rng.integers(1, 3, SHAPE, np.uint8) * (persons > 0)
        parsings[id_] = Parsing(parts, persons, np.ones(person_count), names)
        write_noise_image(directory / f"{id_}.png", SHAPE)
        image = {"file_name": f"{id_}.png", "width": SHAPE[1], "height": SHAPE[0]}
        entries.append((image, build_annotations(parsings[id_])))
    (directory / "coco.json").write_text(json.dumps(build_document(entries, names)))
    return parsings


def check_imported(root, parsings):
    for id_, parsing in parsings.items():
        names, persons = read_imported(root, id_)
        assert np.array_equal(names, np.array(parsing.class_names)[parsing.parts])
        assert np.array_equal(persons, parsing.persons)
