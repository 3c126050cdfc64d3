"""Real images at the benchmark's sizes and person counts, written as small data sets."""

from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from mhp.core.geometry import Shape, resize_labels
from mhp.core.image_io import read_image
from mhp.core.limits import IGNORE_INDEX
from mhp.data.classes import write_classes
from mhp.data.ground_truth import read_ground_truth
from mhp.data.layouts import DatasetIndex, ImageRecord, write_cihp_labels


class Case(NamedTuple):
    shape: Shape
    person_count: int
    image_count: int

    @property
    def is_large(self) -> bool:
        return max(self.shape) > 1000

    def list_images(self, directory: Path) -> list[Path]:
        return sorted((directory / str(self) / "Validation" / "Images").iterdir())

    def __str__(self) -> str:
        return f"{self.shape[1]}x{self.shape[0]} with {self.person_count}"


SIZES = (((225, 300), 12), ((375, 500), 12), ((3000, 4000), 4))
CASES = [Case(shape, persons, images) for shape, images in SIZES for persons in (1, 16)]


def write_cases(dataset: DatasetIndex, directory: Path) -> None:
    """An image of 1 person is stretched to size. One of 16 is a mosaic of four images of 4."""
    by_person_count: dict[int, list[ImageRecord]] = {1: [], 4: []}
    for record in dataset.splits["val"]:
        by_person_count.get(read_ground_truth(dataset, record).person_count, []).append(record)
    for case in CASES:
        root, side = directory / str(case), 1 if case.person_count == 1 else 2
        sources = cycle(by_person_count[case.person_count // side**2])
        write_classes(root / "classes.txt", dataset.class_names)
        for index in range(case.image_count):
            records = list(islice(sources, side**2))
            image, parts, persons = _build_mosaic(dataset, records, side, case.shape)
            write_cihp_labels(root / "Validation", str(index), parts, persons)
            image.save(root / f"Validation/Images/{index}.jpg", quality=90)


def _build_mosaic(
    dataset: DatasetIndex, records: list[ImageRecord], side: int, shape: Shape
) -> tuple[Image.Image, np.ndarray, np.ndarray]:
    image = Image.new("RGB", shape[::-1])
    parts, persons = np.zeros((2, *shape), np.uint8)
    height, width = shape[0] // side, shape[1] // side
    for index, record in enumerate(records):
        top, left = index // side * height, index % side * width
        tile = np.s_[top : top + height, left : left + width]
        truth = read_ground_truth(dataset, record)
        is_person = (truth.instance_map > 0) & (truth.instance_map < IGNORE_INDEX)
        instance_ids = truth.instance_map + is_person * np.uint8(index * truth.person_count)
        image.paste(read_image(dataset.root / record.image).resize((width, height)), (left, top))
        parts[tile] = resize_labels(truth.to_dense(truth.parts), (height, width))
        persons[tile] = resize_labels(truth.to_dense(instance_ids), (height, width))
    return image, parts, persons
