"""Match predictions with the ground truth. Every metric is a reduction of these records."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np

from mhp.core.labels import find_mirror_pairs
from mhp.data.ground_truth import GroundTruth
from mhp.evaluation.counting import EncodedImage, count_pixels, encode_image
from mhp.structures.parsing import Parsing

THRESHOLDS = np.arange(1, 10) / 10
MAX_BATCH_RUNS = 40_000  # keeps a batch's arrays in the processor's cache


@dataclass(frozen=True)
class Match:
    """One image's P predictions and I predicted parts against its G true people.

    There are T thresholds and C classes. A target is the index of the best-matching true person.
    """

    person_ids: np.ndarray  # (P,) the predictions' numbers in their `Parsing`
    scores: np.ndarray  # (P,)
    overlaps: np.ndarray  # (P, G) the mean IoU over classes, which AP^p thresholds
    targets: np.ndarray  # (P,)
    target_overlaps: np.ndarray  # (P,)
    target_pcp: np.ndarray  # (P, T) the fraction of the target's parts that pass each threshold
    intersections: np.ndarray  # (P, G) the pixels in both people's masks
    predicted_mask_ious: np.ndarray  # (P,) the best mask IoU with a true person
    true_mask_ious: np.ndarray  # (G,) the best mask IoU with a prediction
    true_areas: np.ndarray  # (G,)
    part_classes: np.ndarray  # (I,)
    part_predictions: np.ndarray  # (I,) indices into the predictions
    part_targets: np.ndarray  # (I,)
    part_ious: np.ndarray  # (I,) with the target's part of the same class
    true_part_counts: np.ndarray  # (C,) the number of true part instances
    class_intersections: np.ndarray  # (C,) pixels, for mIoU
    class_unions: np.ndarray  # (C,)
    person_pixels: float  # that have a true part
    sided_pixels: float  # whose true class has a side, and that get that class or its partner
    swapped_pixels: float  # that get the partner

    @property
    def true_count(self) -> int:
        return len(self.true_areas)

    @cached_property
    def hits(self) -> np.ndarray:
        """(P, T) bool."""
        return find_hits(self.targets, self.target_overlaps, self.scores)


def match_instances(truth: GroundTruth, parsing: Parsing) -> Match:
    return next(match_images([(truth, parsing)]))


def match_images(pairs: Iterable[tuple[GroundTruth, Parsing]]) -> Iterator[Match]:
    """The match of each pair, lazily. All pairs must have the same classes."""
    batch, run_count = [], 0
    for truth, parsing in pairs:
        batch.append(encode_image(truth, parsing))
        # The square bounds the padded (N, G, C) arrays of a batch that has a crowd.
        run_count += len(truth.starts) + len(batch[-1].starts) + 16 * truth.person_count**2 + 256
        if run_count > MAX_BATCH_RUNS:
            yield from _match_batch(batch)
            batch, run_count = [], 0
    if batch:
        yield from _match_batch(batch)


def find_hits(targets: np.ndarray, overlaps: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """(P, T) bool: whether a prediction has the best score of those that pass with its target."""
    order = np.lexsort((-scores, targets))
    passes = overlaps[order, None] > THRESHOLDS
    earlier_passes = passes.cumsum(axis=0) - passes
    first_of_target = targets[order].searchsorted(targets[order])
    hits = np.empty_like(passes)
    hits[order] = passes & (earlier_passes == earlier_passes[first_of_target])
    return hits


def _match_batch(batch: Sequence[EncodedImage]) -> Iterator[Match]:
    counts = count_pixels(batch)
    first_rows = counts.first_rows
    is_scored = counts.predicted.sum(axis=1) > 0  # a listed prediction without pixels is dropped
    is_scored[first_rows[:-1]] = False
    rows = is_scored.nonzero()[0]
    images = first_rows.searchsorted(rows) - 1
    person_ids = rows - first_rows[images]
    scores = np.concatenate([image.scores for image in batch])[rows - images - 1]

    # (P, G, C) arrays for each prediction, each true person of its image, and each class.
    true_parts, true_areas = counts.true[..., :-1], counts.true[..., :-1].sum(axis=2)
    mislabeled, common, ignored = counts.pairs[:, rows]
    predicted = counts.predicted[rows, None] - ignored
    unions = predicted + true_parts[images] - common
    # The official evaluator counts the background, over the whole image, as a class.
    pixels = (counts.confusion.sum(axis=(1, 2))[:, None] - counts.true[..., -1])[images]
    inside = mislabeled + common
    foreground = inside[..., 1:].sum(axis=2)
    unions[..., 0] = pixels - foreground
    common[..., 0] = pixels - true_areas[images] - predicted[..., 1:].sum(axis=2) + foreground
    ious = common / np.maximum(unions, 1)
    is_person = true_areas[images] > 0  # and not padding
    overlaps = is_person * ious.sum(axis=2) / np.maximum((unions > 0).sum(axis=2), 1)
    targets, target_overlaps = overlaps.argmax(axis=1), overlaps.max(axis=1)
    passing_parts = (ious[np.arange(len(rows)), targets, 1:, None] > THRESHOLDS).sum(axis=1)
    target_pcp = passing_parts / np.maximum((true_parts > 0).sum(axis=2), 1)[images, targets, None]

    intersections = inside.sum(axis=2)
    mask_unions = predicted.sum(axis=2) + true_areas[images] - intersections
    mask_ious = intersections / np.maximum(mask_unions, 1)
    predicted_mask_ious, true_mask_ious = mask_ious.max(axis=1), np.zeros_like(true_areas)
    np.maximum.at(true_mask_ious, images, mask_ious)

    part_predictions, part_classes = counts.predicted[rows, 1:].nonzero()
    part_classes = part_classes + 1
    all_part_ious = ious[part_predictions, :, part_classes]
    part_targets, part_ious = all_part_ious.argmax(axis=1), all_part_ious.max(axis=1)
    true_part_counts = (true_parts > 0).sum(axis=1)

    confusion = counts.confusion[:, :-1]
    class_intersections = confusion.diagonal(axis1=1, axis2=2).copy()
    class_unions = confusion.sum(axis=1) + confusion.sum(axis=2) - class_intersections
    person_pixels = confusion[:, 1:].sum(axis=(1, 2))
    sided, partners = _get_sided_classes(batch[0].class_names)
    swapped_pixels = confusion[:, sided, partners].sum(axis=1)
    sided_pixels = swapped_pixels + class_intersections[:, sided].sum(axis=1)

    bounds = images.searchsorted(np.arange(len(batch) + 1))
    part_bounds = part_predictions.searchsorted(bounds).tolist()
    part_predictions = part_predictions - bounds[images[part_predictions]]
    for index, (start, stop) in enumerate(pairwise(bounds.tolist())):
        predictions, parts = slice(start, stop), slice(*part_bounds[index : index + 2])
        people = slice(batch[index].truth.person_count)
        yield Match(
            person_ids=person_ids[predictions],
            scores=scores[predictions],
            overlaps=overlaps[predictions, people],
            targets=targets[predictions],
            target_overlaps=target_overlaps[predictions],
            target_pcp=target_pcp[predictions],
            intersections=intersections[predictions, people],
            predicted_mask_ious=predicted_mask_ious[predictions],
            true_mask_ious=true_mask_ious[index, people],
            true_areas=true_areas[index, people],
            part_classes=part_classes[parts],
            part_predictions=part_predictions[parts],
            part_targets=part_targets[parts],
            part_ious=part_ious[parts],
            true_part_counts=true_part_counts[index],
            class_intersections=class_intersections[index],
            class_unions=class_unions[index],
            person_pixels=person_pixels[index],
            sided_pixels=sided_pixels[index],
            swapped_pixels=swapped_pixels[index],
        )


@cache
def _get_sided_classes(class_names: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the classes that have a side, and those of their partners."""
    pairs = np.array(find_mirror_pairs(class_names), np.intp).reshape(-1, 2)
    return pairs.ravel(), pairs[:, ::-1].ravel()
