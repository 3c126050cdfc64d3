"""Count the pixels that predicted and true parts have in common.

Both sides are run-length encoded, and several images are concatenated into one batch, because the
overhead of NumPy's calls would otherwise exceed the time to decode a small image's masks.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from mhp.data.ground_truth import GroundTruth, compute_run_lengths, find_run_starts
from mhp.structures.parsing import Parsing


class EncodedImage(NamedTuple):
    """An image's ground truth, and its prediction as R runs."""

    truth: GroundTruth
    starts: np.ndarray  # (R,)
    parts: np.ndarray  # (R,)
    persons: np.ndarray  # (R,)
    scores: np.ndarray
    class_names: tuple[str, ...]


class PixelCounts(NamedTuple):
    """For B images with up to G true people each. The N rows are each image's persons 0 to P."""

    first_rows: np.ndarray  # (B + 1,) each image's row for person 0, then N
    predicted: np.ndarray  # (N, C) by predicted class
    true: np.ndarray  # (B, G, C + 1) by true class; the last column is the ignored pixels
    pairs: np.ndarray  # (3, N, G, C) by predicted class: in another true part, the same, ignored
    confusion: np.ndarray  # (B, C + 1, C) by true and predicted class; the last row is ignored


def encode_image(truth: GroundTruth, parsing: Parsing) -> EncodedImage:
    starts = find_run_starts(parsing.parts, parsing.persons)
    parts, persons = parsing.parts.take(starts), parsing.persons.take(starts)
    class_names = parsing.class_names
    if not truth.has_parts:
        parts, class_names = (persons > 0).view(np.uint8), ("background", "person")
    if truth.single_person and len(parsing.scores):  # only the largest person is scored
        areas = np.bincount(persons, compute_run_lengths(starts, parsing.parts.size), 2)
        is_largest = persons == int(areas[1:].argmax()) + 1
        parts, persons = parts * is_largest, persons * is_largest
    return EncodedImage(truth, starts, parts, persons, parsing.scores, class_names)


def count_pixels(batch: Sequence[EncodedImage]) -> PixelCounts:
    truths = [image.truth for image in batch]
    image_count, class_count = len(batch), len(batch[0].class_names)
    first_rows = np.cumsum([0, *(len(image.scores) + 1 for image in batch)])
    first_pixels = np.cumsum([0, *(math.prod(truth.shape) for truth in truths)])
    masks = _concatenate_masks(truths)
    row_count, person_count = int(first_rows[-1]), len(masks)

    # The runs of each side, with the batch as one long image.
    starts = _concatenate([image.starts for image in batch], first_pixels)
    labels = np.concatenate([image.parts for image in batch])
    cells = _concatenate([image.persons for image in batch], first_rows) * class_count + labels
    lengths = compute_run_lengths(starts, first_pixels[-1])
    predicted = _sum_by_index(cells, lengths, (row_count, class_count))
    true_starts = _concatenate([truth.starts for truth in truths], first_pixels)
    true_labels = [np.minimum(truth.parts, class_count) for truth in truths]
    true_cells = _concatenate(true_labels, np.arange(image_count) * (class_count + 1))

    # Segments are the intersections of the two sides' runs. Some have length 0.
    all_starts = np.concatenate([starts, true_starts])
    order = all_starts.argsort(kind="stable")  # linear time, since both halves are sorted
    lengths = compute_run_lengths(all_starts[order], first_pixels[-1]).astype(float)
    runs = (order < len(starts)).cumsum() - 1
    true_runs = np.arange(-1, len(runs) - 1) - runs
    labels, cells = labels.take(runs), cells.take(runs)
    indices = (true_cells * class_count)[true_runs] + labels
    confusion = _sum_by_index(indices, lengths, (image_count, class_count + 1, class_count))

    true = np.empty((image_count, person_count, class_count + 1))
    pairs = np.empty((3, row_count, person_count, class_count))
    image_cells = (true_cells - np.concatenate(true_labels))[true_runs]
    for person, mask in enumerate(np.minimum(masks, class_count)):
        mask = mask.take(true_runs)
        segments = (mask != 0).nonzero()[0]
        mask, weights = mask[segments], lengths[segments]
        true[:, person] = _sum_by_index(image_cells[segments] + mask, weights, true[:, 0].shape)
        kinds = (mask == labels[segments]) + np.uint8(2) * (mask == class_count)
        indices = kinds * np.intp(row_count * class_count) + cells[segments]
        pairs[:, :, person] = _sum_by_index(indices, weights, pairs[:, :, 0].shape)
    return PixelCounts(first_rows, predicted, true, pairs, confusion)


def _concatenate_masks(truths: Sequence[GroundTruth]) -> np.ndarray:
    """(G, R) for the runs of all images, padded with empty masks. G is at least 1."""
    person_count = max(1, *(truth.person_count for truth in truths))
    bounds = [0, *accumulate(len(truth.starts) for truth in truths)]
    masks = np.zeros((person_count, bounds[-1]), np.uint8)
    for truth, (start, stop) in zip(truths, pairwise(bounds), strict=True):
        masks[: truth.person_count, start:stop] = truth.masks
    return masks


def _concatenate(arrays: Sequence[np.ndarray], offsets: np.ndarray) -> np.ndarray:
    """Add each image's offset to its array."""
    return np.concatenate([array + offset for array, offset in zip(arrays, offsets, strict=False)])


def _sum_by_index(indices: np.ndarray, weights: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A float array of `shape` with the sum of `weights` at each of the flat `indices`."""
    return np.bincount(indices, weights, math.prod(shape)).astype(float, copy=False).reshape(shape)
