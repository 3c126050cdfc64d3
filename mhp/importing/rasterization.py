"""Assign one image's parts to people, and rasterize them into label maps."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mhp.core.geometry import Shape
from mhp.core.limits import IGNORE_INDEX, check_person_count

MIN_ENCLOSED_FRACTION = 0.8  # of a part inside its person's mask; the two outlines never coincide
HEAD_PATTERN = re.compile(r"\b(head|face)\b", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Outline:
    """A rasterized annotation."""

    label: int | None  # None for a whole person
    group: str | None
    pixels: np.ndarray  # flat indices
    is_box: bool = False  # the annotation has no mask, and `pixels` is its bounding box
    is_crowd: bool = False

    @property
    def is_part(self) -> bool:
        return self.label is not None and not self.is_box and len(self.pixels) > 0


def assign_owners(outlines: list[Outline], shape: Shape) -> list[str | None]:
    """For each outline, a key for its person, or None if that is unknown.

    A part belongs to its group, or else to the only person who encloses it.
    """
    owners = [outline.group for outline in outlines]
    person_indices = [i for i, o in enumerate(outlines) if o.label is None and not o.is_crowd]
    # A box encloses parts only if no person has a mask, since it may duplicate one of those.
    has_person_masks = any(not outlines[index].is_box for index in person_indices)
    person_pixels = defaultdict(list)
    for index in person_indices:
        if not (has_person_masks and outlines[index].is_box):
            owners[index] = owners[index] or f"\0outline {index}"
            person_pixels[owners[index]].append(outlines[index].pixels)
    candidates: dict[int, list[str | None]] = {
        index: [] for index, outline in enumerate(outlines) if outline.is_part and not outline.group
    }
    for person, pixels in person_pixels.items() if candidates else ():
        is_inside = np.zeros(shape[0] * shape[1], bool)
        is_inside[np.concatenate(pixels)] = True
        for index, people in candidates.items():
            if is_inside[outlines[index].pixels].mean() >= MIN_ENCLOSED_FRACTION:
                people.append(person)
    for index, people in candidates.items():
        owners[index] = people[0] if len(people) == 1 else None
    return owners


def rasterize_outlines(
    outlines: list[Outline], owners: list[str | None], shape: Shape
) -> tuple[np.ndarray, np.ndarray]:
    """The (H, W) uint8 part map and person map.

    Crowds, people without parts and parts without a mask are ignored, wherever no part covers them.
    """
    owned_parts = [pair for pair in zip(outlines, owners, strict=True) if pair[0].is_part]
    # Sorting by length first keeps numeric groups in their order.
    people = sorted({owner for _, owner in owned_parts if owner}, key=lambda o: (len(o), o))
    check_person_count(len(people))
    parts, persons = np.zeros((2, *shape), np.uint8)
    for outline, owner in zip(outlines, owners, strict=True):
        if owner not in people if outline.label is None else outline.is_box:
            parts.put(outline.pixels, IGNORE_INDEX)
            persons.put(outline.pixels, IGNORE_INDEX)
    # COCO has no layers, so a small part, such as a belt, is drawn over a large one.
    for outline, owner in sorted(owned_parts, key=lambda pair: -len(pair[0].pixels)):
        parts.put(outline.pixels, outline.label or 0)
        persons.put(outline.pixels, people.index(owner) + 1 if owner else IGNORE_INDEX)
    return parts, persons


def may_split_person(
    outlines: list[Outline], owners: list[str | None], class_names: tuple[str, ...]
) -> bool:
    """Whether two consecutive person outlines could be components of one brush region.

    They are taken as two people if they overlap, or have a head or two classes in common.
    """
    labels: dict[str | None, set[int]] = defaultdict(set)
    for outline, owner in zip(outlines, owners, strict=True):
        if owner and outline.is_part:
            labels[owner].add(outline.label or 0)
    for (first, first_owner), (second, second_owner) in pairwise(
        zip(outlines, owners, strict=True)
    ):
        if first.label is None and second.label is None and not (first.is_box or second.is_box):
            common = [class_names[label] for label in labels[first_owner] & labels[second_owner]]
            is_distinct = len(common) > 1 or any(map(HEAD_PATTERN.search, common))
            has_parts = labels[first_owner] and labels[second_owner]
            if has_parts and not is_distinct and not np.isin(first.pixels, second.pixels).any():
                return True
    return False
