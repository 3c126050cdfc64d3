"""Clips with known identities, generated from labeled still images."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.samples import HEAD, TORSO, Sample
from mhp.core.geometry import ImageTransform, get_shape
from mhp.core.limits import IGNORE_INDEX

FPS = 10
PAN_FRAME_COUNT, CROSSING_FRAME_COUNT = 20, 45
CROSSING_SHAPE = HEIGHT, WIDTH = 288, 512
HIDDEN_SECONDS = 2
# Where each person starts and stops, as fractions of the width.
PATHS = np.array([(0.05, 0.95), (0.95, 0.05), (0.7, 0.3), (0.3, 0.7)])
MIN_VISIBLE_FRACTION = 0.25  # a person with less is neither required nor a false positive


class LabeledFrame(NamedTuple):
    sample: Sample
    required_ids: list[int]


Clip = list[LabeledFrame]


def generate_pans(samples: Iterable[Sample]) -> Iterator[Clip]:
    """Pans and zooms, alternately, of the images with three or more people."""
    groups = (each for each in samples if _count_pixels(each.persons).astype(bool).sum() >= 3)
    for index, (image, parts, persons) in enumerate(groups):
        rng, clip = np.random.default_rng(index), []
        if index % 2:
            left, top = rng.uniform(0.1, 0.3, 2)
            boxes = np.array([(0, 0, 1, 1), (left, top, left + 0.6, top + 0.6)])
        else:
            start, stop = rng.uniform(0, 0.25, 2)
            boxes = np.array([(0, start, 0.75, start + 0.75), (0.25, stop, 1, stop + 0.75)])
        first_box, last_box = rng.permutation(boxes)
        for box in np.linspace(first_box, last_box, PAN_FRAME_COUNT):
            transform = ImageTransform(tuple(box), get_shape(image))
            maps = map(transform.apply_to_labels, (parts, persons))
            sample = Sample(transform.apply_to_image(image), *maps)
            clip.append(_label_frame(sample, _count_pixels(persons) / (box[2] - box[0]) ** 2))
        yield clip


def generate_crossings(samples: Iterable[Sample]) -> Iterator[Clip]:
    """Four cut-out people walk in opposite directions, at varying speeds, and hide each other.

    In every second clip there are three, and a wall hides the first for `HIDDEN_SECONDS`.
    """
    samples = list(samples)
    cutouts = filter(None, map(_cut_out_person, samples))
    for index, background in enumerate(filter(None, map(_crop_background, samples))):
        rng, has_wall = np.random.default_rng(index), index % 2
        people = list(islice(cutouts, 4 - has_wall))
        if len(people) < 4 - has_wall:
            return
        progress = np.linspace(0, 1, CROSSING_FRAME_COUNT)
        layers, wall = [], slice(0, 0)
        for number, cutout in enumerate(people, 1):
            height = round(HEIGHT * rng.uniform(0.45, 0.55) + 25 * number)
            size = round(cutout.image.width * height / cutout.image.height), height
            start, stop = PATHS[number - 1] + rng.uniform(-0.05, 0.05, 2)
            positions = start + (stop - start) * progress
            if number > 1:
                positions += 0.06 * np.sin(progress * rng.uniform(4, 9) + rng.uniform(0, 6))
            lefts = (positions * (WIDTH - size[0])).astype(int)
            if has_wall and number == 1:
                first = (CROSSING_FRAME_COUNT - HIDDEN_SECONDS * FPS) // 2
                wall = slice(int(lefts[first]), int(lefts[first + HIDDEN_SECONDS * FPS]) + size[0])
            tops = HEIGHT - height + (3 * (1 + np.sin(progress * 40 + number))).astype(int)
            labels = Image.fromarray(cutout.parts).resize(size, Image.Resampling.NEAREST)
            layers.append((cutout.image.resize(size), labels, np.stack([lefts, tops], 1).tolist()))
        yield [_compose_frame(background, layers, wall, i) for i in range(CROSSING_FRAME_COUNT)]


def _compose_frame(
    background: Image.Image,
    layers: list[tuple[Image.Image, Image.Image, list[list[int]]]],
    wall: slice,
    index: int,
) -> LabeledFrame:
    image, parts, persons = background.copy(), *(Image.new("L", background.size) for _ in range(2))
    full_areas = np.zeros(IGNORE_INDEX - 1)
    for number, (colors, labels, positions) in enumerate(layers, 1):
        mask = labels.point([0] + [255] * 255)
        for target, source in ((image, colors), (parts, labels), (persons, number)):
            target.paste(source, (positions[index][0], positions[index][1]), mask)
        full_areas[number - 1] = np.count_nonzero(np.asarray(mask))
        if number == 1:  # the others pass in front of the wall
            box = wall.start, 0, wall.stop, HEIGHT
            image.paste(background.crop(box).point(lambda level: level // 2), box)
            parts.paste(0, box)
            persons.paste(0, box)
    return _label_frame(Sample(image, np.array(parts), np.array(persons)), full_areas)


def _cut_out_person(sample: Sample) -> Sample | None:
    """The only person of an image, if they are upright, large and not cut off at the sides."""
    image, parts, persons = sample
    box = Image.fromarray(persons).getbbox()
    if not box or np.count_nonzero(_count_pixels(persons)) != 1 or IGNORE_INDEX in persons:
        return None
    left, top, right, bottom = box
    if min(left, top, image.width - right) < 2 or bottom - top < max(150, 1.7 * (right - left)):
        return None
    if HEAD not in parts or TORSO not in parts:
        return None
    return Sample(image.crop(box), parts[top:bottom, left:right], persons[top:bottom, left:right])


def _crop_background(sample: Sample) -> Image.Image | None:
    """The area left of all people, if it is wide enough."""
    box = Image.fromarray(sample.parts).getbbox()
    if not box or box[0] < 250:
        return None
    return sample.image.crop((0, 0, box[0], sample.image.height)).resize((WIDTH, HEIGHT))


def _label_frame(sample: Sample, full_areas: np.ndarray) -> LabeledFrame:
    is_required = _count_pixels(sample.persons) > MIN_VISIBLE_FRACTION * full_areas
    return LabeledFrame(sample, (np.flatnonzero(is_required) + 1).tolist())


def _count_pixels(persons: np.ndarray) -> np.ndarray:
    """(254,) pixel counts of the people from 1."""
    return np.bincount(persons.ravel(), minlength=256)[1:IGNORE_INDEX]
