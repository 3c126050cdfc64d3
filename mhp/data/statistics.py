"""A split's statistics, as in section 3.2 and Fig. 2."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from mhp.core.geometry import Shape
from mhp.data.ground_truth import GroundTruth


class StatisticsAccumulator:
    def __init__(self, class_names: tuple[str, ...]) -> None:
        self.class_names = class_names
        self.class_person_counts = np.zeros(len(class_names), np.int64)
        self.image_count = 0
        self.person_counts: list[int] = []
        self.image_sizes: list[tuple[int, int]] = []
        self.person_sizes: list[tuple[int, int]] = []
        self.box_ious: list[float] = []

    def add_image(self, shape: Shape | None, truth: GroundTruth | None) -> None:
        """`shape` is None for an unreadable image, and `truth` for an unlabeled one."""
        self.image_count += 1
        if shape:
            self.image_sizes.append(shape[::-1])
        if truth is None:
            return
        self.person_counts.append(truth.person_count)
        boxes = truth.compute_boxes()
        self.person_sizes += map(tuple, (boxes[:, 2:] - boxes[:, :2]).tolist())
        if (iou := truth.compute_mean_box_iou()) is not None:
            self.box_ious.append(iou)
        for mask in truth.masks if truth.has_parts else ():
            label_counts = np.bincount(mask, minlength=256)[: len(self.class_names)]
            self.class_person_counts += label_counts > 0

    def summarize(self) -> dict[str, Any]:
        """Sizes are [width, height]; the box IoU is in percent."""
        height_bits = sorted(height.bit_length() for _, height in self.person_sizes)
        iou_deciles = sorted(min(9, int(10 * iou)) for iou in self.box_ious)
        return {
            "images": self.image_count,
            "persons": len(self.person_sizes),
            "mean_box_iou": 100 * float(np.mean(self.box_ious)) if self.box_ious else None,
            "photos_by_people": _count_bins(map(str, sorted(self.person_counts))),
            "people_by_class": dict(
                zip(self.class_names[1:], self.class_person_counts[1:].tolist(), strict=True)
            ),
            "people_by_height": _count_bins(f"{2 ** (n - 1)}-{2**n - 1}" for n in height_bits),
            "photos_by_box_iou": _count_bins(f"{10 * n}-{10 * n + 10}" for n in iou_deciles),
            "photo_size": _summarize_sizes(self.image_sizes),
            "person_size": _summarize_sizes(self.person_sizes),
        }


def _count_bins(bins: Iterable[str]) -> dict[str, int]:
    return dict(Counter(bins))


def _summarize_sizes(sizes: list[tuple[int, int]]) -> dict[str, list[int]] | None:
    if not sizes:
        return None
    table = np.array(sizes)
    areas = table.prod(axis=1)
    return {
        "smallest": table[areas.argmin()].tolist(),
        "mean": table.mean(axis=0).round().astype(int).tolist(),
        "largest": table[areas.argmax()].tolist(),
    }
