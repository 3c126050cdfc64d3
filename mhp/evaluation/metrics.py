"""A data set's metrics, in percent, from its images' match records."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mhp.evaluation.matching import THRESHOLDS, Match, find_hits

IOU_50_INDEX = list(THRESHOLDS).index(0.5)
METRIC_TITLES = {
    "ap_p_50": "AP^p_0.5",
    "ap_p_vol": "AP^p_vol",
    "pcp_50": "PCP_0.5",
    "miou": "mIoU",
}


class Outcomes(NamedTuple):
    """What the summary metrics need of N images. It takes far less memory than their matches."""

    scores: np.ndarray  # (P,)
    hits: np.ndarray  # (P, T)
    predicted_counts: np.ndarray  # (N,)
    true_counts: np.ndarray  # (N,)
    pcp_sums: np.ndarray  # (N, T)
    class_intersections: np.ndarray  # (N, C)
    class_unions: np.ndarray  # (N, C)

    @classmethod
    def from_matches(cls, matches: Sequence[Match]) -> "Outcomes":
        predicted_counts = np.array([len(match.scores) for match in matches])
        images = np.arange(len(matches)).repeat(predicted_counts)
        scores = _concatenate_field(matches, "scores")
        targets = images * 256 + _concatenate_field(matches, "targets")
        hits = find_hits(targets, _concatenate_field(matches, "target_overlaps"), scores)
        pcp_sums = np.zeros((len(matches), len(THRESHOLDS)))
        np.add.at(pcp_sums, images, hits * _concatenate_field(matches, "target_pcp"))
        return cls(
            scores,
            hits,
            predicted_counts,
            np.array([match.true_count for match in matches], float),
            pcp_sums,
            np.array([match.class_intersections for match in matches]),
            np.array([match.class_unions for match in matches]),
        )

    @classmethod
    def concatenate(cls, batches: Sequence["Outcomes"]) -> "Outcomes":
        return cls(*map(np.concatenate, zip(*batches, strict=True)))


class SummaryMetrics:
    """`weights` is how often each image counts, which expresses both subsets and resamples."""

    def __init__(self, outcomes: Outcomes) -> None:
        self.outcomes, self.image_count = outcomes, len(outcomes.true_counts)
        order = np.argsort(-outcomes.scores, kind="stable")
        self._hit_ranks = list(map(np.flatnonzero, outcomes.hits[order].T))
        self._images = np.repeat(np.arange(self.image_count), outcomes.predicted_counts)[order]

    def summarize(self, weights: np.ndarray | None = None) -> dict[str, float]:
        ap_p, ious = self.compute_ap_p(weights), self.compute_class_ious(weights)
        return {
            "ap_p_50": float(ap_p[IOU_50_INDEX]),
            "ap_p_vol": float(ap_p.mean()),
            "pcp_50": float(self.compute_pcp(weights)[IOU_50_INDEX]),
            "miou": _compute_mean(ious[~np.isnan(ious)]),
        }

    def compute_ap_p(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(T,)"""
        weights = self._resolve_weights(weights)
        true_count = weights @ self.outcomes.true_counts
        return compute_average_precision(self._hit_ranks, weights[self._images], true_count)

    def compute_pcp(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(T,)"""
        weights = self._resolve_weights(weights)
        true_count = weights @ self.outcomes.true_counts
        return 100 * (weights @ self.outcomes.pcp_sums) / max(1, true_count)

    def compute_class_ious(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(C,), with NaN for a class that is in neither the truth nor the predictions."""
        weights, outcomes = self._resolve_weights(weights), self.outcomes
        with np.errstate(invalid="ignore"):
            return (
                100 * (weights @ outcomes.class_intersections) / (weights @ outcomes.class_unions)
            )

    def _resolve_weights(self, weights: np.ndarray | None) -> np.ndarray:
        return np.ones(self.image_count) if weights is None else np.asarray(weights, float)


class Metrics(SummaryMetrics):
    """Adds the metrics that need each image's whole match."""

    def __init__(self, matches: Sequence[Match]) -> None:
        super().__init__(Outcomes.from_matches(matches))
        self.matches = matches

    def compute_part_accuracy(self) -> float:
        """The fraction of the true person pixels that get the right class."""
        total = sum(match.person_pixels for match in self.matches)
        return float(100 * self.outcomes.class_intersections[:, 1:].sum() / max(1, total))

    def compute_side_accuracy(self) -> float:
        """Of the pixels that get their true part on either side, the fraction on its true side."""
        total = sum(match.sided_pixels for match in self.matches)
        swapped = sum(match.swapped_pixels for match in self.matches)
        return float(100 * (total - swapped) / max(1, total))

    def compute_ap_r(self) -> dict[str, float]:
        """AP over part instances, averaged over the classes that the truth has."""
        matches, counts = self.matches, self.outcomes.predicted_counts
        images = np.arange(len(matches)).repeat([len(match.part_classes) for match in matches])
        predictions = (counts.cumsum() - counts)[images] + _concatenate_field(
            matches, "part_predictions"
        )
        scores, classes = (
            self.outcomes.scores[predictions],
            _concatenate_field(matches, "part_classes"),
        )
        targets = (images * 256 + _concatenate_field(matches, "part_targets")) * 256 + classes
        hits = find_hits(targets, _concatenate_field(matches, "part_ious"), scores)
        order = np.argsort(-scores, kind="stable")
        true_counts = np.sum([match.true_part_counts for match in matches], axis=0)
        curves = []
        for label in np.flatnonzero(true_counts):
            class_hits = hits[order[classes[order] == label]]
            hit_ranks, weights = list(map(np.flatnonzero, class_hits.T)), np.ones(len(class_hits))
            curves.append(compute_average_precision(hit_ranks, weights, true_counts[label]))
        ap_r = np.reshape(curves, (-1, len(THRESHOLDS)))
        return {"ap_r_50": _compute_mean(ap_r[:, IOU_50_INDEX]), "ap_r_vol": _compute_mean(ap_r)}

    def compute_separation(self) -> dict[str, float]:
        """The best mask IoU of each true person (forward), and of each prediction (backward)."""
        fields = {"forward": "true_mask_ious", "backward": "predicted_mask_ious"}
        return {
            key: 100 * _compute_mean(_concatenate_field(self.matches, name))
            for key, name in fields.items()
        }


def compute_selection_metric(summary: dict[str, float]) -> float:
    """What searches maximize. It omits mIoU, because standard CRFs raise that and lower AP^p."""
    return summary["ap_p_50"] + summary["ap_p_vol"] + summary["pcp_50"]


def compute_average_precision(
    hit_ranks: Sequence[np.ndarray], weights: np.ndarray, true_count: float
) -> np.ndarray:
    """(T,) the area under the precision envelope.

    `weights` has one entry for each prediction, in descending score, and `hit_ranks` has the
    indices of the hits at each threshold. Precision rises only at hits, so misses are not visited.
    """
    predicted_counts, areas = np.maximum(weights.cumsum(), 1), []
    for ranks in hit_ranks:
        hit_weights = weights[ranks]
        precisions = hit_weights.cumsum() / predicted_counts[ranks]
        areas.append((np.maximum.accumulate(precisions[::-1])[::-1] * hit_weights).sum())
    return 100 * np.array(areas) / max(true_count, 1)


def _concatenate_field(matches: Sequence[Match], name: str) -> np.ndarray:
    return np.concatenate([getattr(match, name) for match in matches])


def _compute_mean(values: np.ndarray) -> float:
    return float(values.mean()) if values.size else 0.0
