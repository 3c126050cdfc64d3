"""Part labels and an instance map joined into person instances, with features for their scores."""

from dataclasses import dataclass

import numpy as np

from mhp.postprocessing.kernels import gather_pixels, softmax_channels, sum_by_group
from mhp.postprocessing.pixel_maps import PixelMaps
from mhp.postprocessing.scoring import SCORE_FEATURES


@dataclass(frozen=True, eq=False)
class Instances:
    """In the working frame. A pixel has a part exactly when it has an instance id."""

    parts: np.ndarray  # (H, W) uint8
    instance_map: np.ndarray  # (H, W) uint8
    ids: np.ndarray  # (P,) the ids that occur in `instance_map`, in ascending order
    score_features: np.ndarray  # (P, len(SCORE_FEATURES))


def build_instances(
    maps: PixelMaps, parts: np.ndarray, instance_map: np.ndarray, min_part_iou: float
) -> Instances:
    """A part whose expected IoU is under `min_part_iou` is relabeled.

    AP^p counts such a fragment as a whole wrong class, so its pixels take their next best label.
    """
    pixels = np.flatnonzero((parts > 0) & (instance_map > 0))
    probabilities = softmax_channels(gather_pixels(maps.logits, pixels))  # (C, n)
    labels, pixel_ids = (values.take(pixels).astype(np.intp) for values in (parts, instance_map))
    row_count = int(pixel_ids.max(initial=0)) + 1
    mass = sum_by_group(probabilities, pixel_ids, row_count)  # (rows, C)

    def measure_parts() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(rows, C) each: the area, the expected intersection and the expected IoU."""
        cells = pixel_ids * mass.shape[1] + labels
        areas, intersections = (
            np.bincount(cells, weights, mass.size).reshape(mass.shape)
            for weights in (None, probabilities[labels, np.arange(len(labels))])
        )
        return areas, intersections, intersections / (areas + mass - intersections).clip(min=1e-6)

    areas, _, ious = measure_parts()
    pixel_counts = areas.sum(axis=1, keepdims=True).clip(min=1)
    is_kept = (ious >= min_part_iou) & (areas > 0)
    is_kept[np.arange(row_count), areas.argmax(axis=1)] = is_kept[:, 0] = True
    rejected = np.flatnonzero(~is_kept[pixel_ids, labels])
    labels[rejected] = (probabilities[:, rejected] * is_kept[pixel_ids[rejected]].T).argmax(axis=0)

    areas, intersections, ious = (table[:, 1:] for table in measure_parts())
    area, class_count = areas.sum(axis=1), (areas > 0).sum(axis=1)
    embedding = gather_pixels(maps.embedding, pixels)
    moments = np.vstack([embedding, np.square(embedding).sum(axis=0)])
    moments = sum_by_group(moments, pixel_ids, row_count) / pixel_counts
    features = {
        "confidence": intersections.sum(axis=1) / (area + 50),  # lower for a fragment
        "expected_overlap": (1 + ious.sum(axis=1)) / (1 + class_count),
        "log_area": np.log1p(area),
        "class_count": class_count,
        # The embedding's standard deviation, which is high for merged people.
        "spread": np.sqrt(np.abs(moments[:, -1] - np.square(moments[:, :-1]).sum(axis=1))),
    }

    parts, instance_map = np.zeros((2, *parts.shape), np.uint8)
    parts.ravel()[pixels], instance_map.ravel()[pixels] = labels, pixel_ids * (labels > 0)
    ids = np.flatnonzero(area)
    table = np.stack([features[name] for name in SCORE_FEATURES], axis=1)
    return Instances(parts, instance_map, ids, table[ids])
