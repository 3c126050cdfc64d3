"""How well the parser finds people: false finds, split people, and people in a large scene.

usage: python -m benchmarks.detection GROUPS SINGLE_PERSON EMPTY [IMAGE_COUNT]
GROUPS and SINGLE_PERSON are data sets. EMPTY is a directory of images that show nobody.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from mhp.core.discovery import find_images
from mhp.core.errors import exit_on_input_error
from mhp.core.image_io import read_image
from mhp.core.parallel import map_with_progress
from mhp.data.ground_truth import read_ground_truth
from mhp.data.layouts import DatasetIndex, ImageRecord
from mhp.evaluation.directories import open_split
from mhp.evaluation.matching import match_instances
from mhp.inference.parser import Parser
from mhp.structures.parsing import Parsing

SCENE_SIZE = (2000, 1500)
MIN_GROUP_SIZE = 3
MIN_FRAGMENT = 0.1  # of a person: a second prediction that covers this much splits them


def measure_false_finds(parser: Parser, paths: list[Path]) -> float:
    return float(np.mean([len(parsing.scores) > 0 for parsing in parser.parse_many(paths)]))


def measure_splits(parser: Parser, dataset: DatasetIndex, image_count: int) -> float:
    def is_split(record: ImageRecord) -> bool:
        truth = read_ground_truth(dataset, record)
        persons = parser(dataset.root / record.image).persons[truth.to_dense(truth.parts) > 0]
        return int((np.bincount(persons)[1:] >= MIN_FRAGMENT * len(persons)).sum()) > 1

    return float(np.mean(map_with_progress(is_split, dataset.splits["val"][:image_count], "split")))


def count_found_people(
    parser: Parser, dataset: DatasetIndex, record: ImageRecord, background: Path
) -> tuple[int, int, int]:
    """The people in a group image, those found in it, and those of them found in a large scene."""
    image, truth = read_image(dataset.root / record.image), read_ground_truth(dataset, record)
    scene, (left, top) = (
        read_image(background).resize(SCENE_SIZE, Image.Resampling.BICUBIC),
        (900, 700),
    )
    scene.paste(image, (left, top))
    parsing, region = parser(scene), np.s_[top : top + image.height, left : left + image.width]
    pasted = Parsing(
        parsing.parts[region], parsing.persons[region], parsing.scores, parser.class_names
    )
    is_found, is_found_in_scene = (
        match_instances(truth, result).true_mask_ious > 0.5 for result in (parser(image), pasted)
    )
    return truth.person_count, int(is_found.sum()), int((is_found & is_found_in_scene).sum())


def main(
    groups_root: str, single_person_root: str, empty_directory: str, count: str = "100"
) -> None:
    parser, image_count = Parser.load(), int(count)
    empty_paths = [file.path for file in find_images([empty_directory])][:image_count]
    print(f"images of nobody with a person: {measure_false_finds(parser, empty_paths):.1%}")
    single_person = open_split(Path(single_person_root), "val")
    print(f"split people: {measure_splits(parser, single_person, image_count):.1%}")

    dataset = open_split(Path(groups_root), "val")
    records = dataset.splits["val"]
    groups = [r for r in records if read_ground_truth(dataset, r).person_count >= MIN_GROUP_SIZE]
    pairs = list(zip(groups[: image_count // 10], empty_paths, strict=False))
    for variant in (parser, parser.replace(quality="best")):
        counts = [count_found_people(variant, dataset, *pair) for pair in pairs]
        print(
            variant.quality, "people, found alone, also found in a scene:", np.sum(counts, axis=0)
        )


if __name__ == "__main__":
    with exit_on_input_error():
        main(*sys.argv[1:])
