"""Ground truth. Unlike a `Parsing`, it allows overlaps, unknown owners and absent part labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mhp.core.errors import InputError
from mhp.core.geometry import Shape
from mhp.core.limits import IGNORE_INDEX, MAX_PERSONS
from mhp.data.label_maps import read_label_map
from mhp.data.layouts import DatasetIndex, ImageRecord

Runs = tuple[np.ndarray, np.ndarray]  # (R,) start indices and (R,) labels


@dataclass(frozen=True)
class GroundTruth:
    """G people's labels, run-length encoded: no label changes within one of the R runs.

    Time and memory then grow with the length of the outlines, not with people times pixels.
    """

    shape: Shape
    starts: np.ndarray  # (R,) the flat index of each run's first pixel, in row-major order
    masks: np.ndarray  # (G, R) uint8: each person's parts; 0 elsewhere, IGNORE_INDEX if unknown
    parts: np.ndarray  # (R,) uint8: all people's parts; in an overlap, the first person's
    unknown: np.ndarray  # (R,) bool: the run may belong to any person
    has_parts: bool = True  # if not, every person is one part with label 1
    single_person: bool = False  # if so, bystanders are labeled as background

    @classmethod
    def from_maps(cls, parts: np.ndarray | None, persons: np.ndarray) -> "GroundTruth":
        """From (H, W) maps of part labels and of person ids, which need not be consecutive."""
        starts = find_run_starts(persons) if parts is None else find_run_starts(parts, persons)
        run_ids = persons.take(starts)
        labels = _is_label(run_ids).astype(np.uint8) if parts is None else parts.take(starts)
        unknown = np.maximum(run_ids, labels) == IGNORE_INDEX
        person_ids = np.bincount(run_ids * _is_label(labels))[1:IGNORE_INDEX].nonzero()[0] + 1
        masks = (run_ids == person_ids.astype(np.uint8)[:, None]) * labels
        masks |= unknown * np.uint8(IGNORE_INDEX)
        return cls(persons.shape, starts, masks, labels, unknown, parts is not None)

    @classmethod
    def from_part_map(cls, parts: np.ndarray, single_person: bool) -> "GroundTruth":
        """From an (H, W) part map alone. Unless `single_person`, every part's owner is unknown."""
        starts, labels = encode_runs(parts)
        masks = labels[None][: int(single_person and _is_label(labels).any())]
        unknown = labels == IGNORE_INDEX if single_person else labels != 0
        return cls(parts.shape, starts, masks, labels, unknown, single_person=single_person)

    @classmethod
    def from_person_runs(cls, shape: Shape, people: list[Runs]) -> "GroundTruth":
        """From each person's run-length encoded part map. Maps without a part are dropped."""
        starts = np.concatenate([[0], *(starts for starts, _ in people)])
        starts.sort(kind="stable")  # merges the sorted sections
        starts = starts[find_run_starts(starts)]
        masks = np.zeros((len(people), len(starts)), np.uint8)
        for mask, (person_starts, labels) in zip(masks, people, strict=True):
            # A running sum of the label differences, modulo 256, restores the labels.
            mask[starts.searchsorted(person_starts[1:])] = labels[1:] - labels[:-1]
            mask[0] = labels[0]
        masks = masks.cumsum(axis=1, dtype=np.uint8)
        masks = masks[_is_label(masks).any(axis=1)]
        parts = masks.max(axis=0, initial=0)
        for mask, is_part in zip(masks[::-1], _is_label(masks)[::-1], strict=True):
            np.putmask(parts, is_part, mask)
        return cls(shape, starts, masks, parts, parts == IGNORE_INDEX)

    def relabel(self, table: np.ndarray) -> "GroundTruth":
        """Look each label up in a (256,) table. People with no remaining part are dropped."""
        masks, parts = table[self.masks], table[self.parts]
        unknown = self.unknown | (parts == IGNORE_INDEX)
        return replace(
            self, masks=masks[_is_label(masks).any(axis=1)], parts=parts, unknown=unknown
        )

    @property
    def person_count(self) -> int:
        return len(self.masks)

    @property
    def lengths(self) -> np.ndarray:
        return compute_run_lengths(self.starts, self.shape[0] * self.shape[1])

    @cached_property
    def instance_map(self) -> np.ndarray:
        """(R,) uint8: the person number (Eq. 2), or IGNORE_INDEX where the owner is unknown."""
        instance_map = self.unknown * np.uint8(IGNORE_INDEX)
        for person in range(self.person_count, 0, -1):
            instance_map[_is_label(self.masks[person - 1])] = person
        return instance_map

    @property
    def has_foreground(self) -> bool:
        """Whether any pixel is labeled as part of a person, with or without a known owner."""
        return bool((_is_label(self.parts) if self.has_parts else self.instance_map).any())

    def to_dense(self, values: np.ndarray) -> np.ndarray:
        """(R,) values as an (H, W) map."""
        return np.repeat(values, self.lengths).reshape(self.shape)

    def compute_boxes(self) -> np.ndarray:
        """(G, 4) left, top, right, bottom; the last two are exclusive."""
        width = self.shape[1]
        top, left = np.divmod(self.starts, width)
        bottom, right = np.divmod(self.starts + self.lengths - 1, width)
        spans_rows = bottom > top
        left[spans_rows], right[spans_rows] = 0, width - 1
        boxes = [
            (left[runs].min(), top[runs].min(), right[runs].max() + 1, bottom[runs].max() + 1)
            for runs in map(_is_label, self.masks)
        ]
        return np.array(boxes, np.int64).reshape(-1, 4)

    def compute_mean_box_iou(self) -> float | None:
        """The mean IoU over all pairs of boxes (section 3.2), or None with fewer than two."""
        if self.person_count < 2:
            return None
        first, second = self.compute_boxes()[np.array(np.triu_indices(self.person_count, 1))]
        sides = np.minimum(first[:, 2:], second[:, 2:]) - np.maximum(first[:, :2], second[:, :2])
        intersections = sides.clip(min=0).prod(axis=1)
        areas = sum((box[:, 2:] - box[:, :2]).prod(axis=1) for box in (first, second))
        return float(np.mean(intersections / (areas - intersections)))


def find_run_starts(*maps: np.ndarray) -> np.ndarray:
    """The flat index of the first pixel, and of each pixel at which one of `maps` changes."""
    first, *others = [labels.ravel() for labels in maps]
    changes = np.empty(first.size, bool)
    changes[0] = True
    np.not_equal(first[1:], first[:-1], out=changes[1:])
    for labels in others:
        changes[1:] |= labels[1:] != labels[:-1]
    return changes.nonzero()[0]


def compute_run_lengths(starts: np.ndarray, size: int) -> np.ndarray:
    stops = np.empty_like(starts)
    stops[:-1], stops[-1] = starts[1:], size
    return stops - starts


def encode_runs(labels: np.ndarray) -> Runs:
    starts = find_run_starts(labels)
    return starts, labels.take(starts)


def read_ground_truth(dataset: DatasetIndex, record: ImageRecord) -> GroundTruth:
    shapes: list[Shape] = []

    def read_mask(name: str) -> np.ndarray:
        labels = read_label_map(f"{dataset.root}/{name}", record.mask_orientation)
        shapes.append(labels.shape)
        if labels.shape != shapes[0]:
            raise make_size_error(dataset.root / name, labels.shape, record.masks[0], shapes[0])
        return labels

    def check_labels(labels: np.ndarray, name: str) -> None:
        class_count = len(dataset.class_names)
        if invalid := labels.tobytes().translate(None, bytes([*range(class_count), IGNORE_INDEX])):
            raise InputError(
                f"{dataset.root / name}: label {max(invalid)} is past the last class, "
                f"{class_count - 1}; list all classes in {dataset.root / 'classes.txt'}"
            )

    if record.person_masks:
        if len(record.person_masks) > MAX_PERSONS:
            raise InputError(f"{dataset.root / record.image}: more than {MAX_PERSONS} people")
        people = [encode_runs(read_mask(name)) for name in record.person_masks]
        for (_, labels), name in zip(people, record.person_masks, strict=True):
            check_labels(labels, name)
        return GroundTruth.from_person_runs(shapes[0], people)

    if not record.part_map:
        return GroundTruth.from_maps(None, read_mask(record.masks[0]))
    parts = read_mask(record.part_map)
    if record.person_map:
        truth = GroundTruth.from_maps(parts, read_mask(record.person_map))
    else:
        truth = GroundTruth.from_part_map(parts, dataset.single_person)
    check_labels(truth.parts, record.part_map)
    return truth


def make_size_error(path: Path, shape: Shape, reference: str, expected: Shape) -> InputError:
    sizes = [f"{width}x{height}" for height, width in (shape, expected)]
    return InputError(f"{path}: is {sizes[0]}, but {reference} is {sizes[1]}")


def _is_label(values: np.ndarray) -> np.ndarray:
    return (values != 0) & (values != IGNORE_INDEX)
