"""Where AP^p_0.5 was lost: the cause of each error, and recall by size and by crowding."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from mhp.evaluation.matching import Match
from mhp.evaluation.metrics import IOU_50_INDEX

ERROR_CAUSES = ("missed", "merged", "split", "wrong_parts", "false")
WORST_IMAGE_COUNT = 10
MIN_FRAGMENT_COVERAGE = 0.2  # a prediction that covers this much of a person is a fragment of them
AREA_BIN_STARTS = (1, 32**2, 64**2, 128**2)
PERSON_COUNT_BIN_STARTS = (1, 2, 3, 6)


def find_hit_people(match: Match) -> np.ndarray:
    """(G,) bool: whether each true person is hit at overlap 0.5."""
    is_hit = np.zeros(match.true_count, bool)
    is_hit[match.targets[match.hits[:, IOU_50_INDEX]]] = True
    return is_hit


def count_errors(match: Match) -> Counter[str]:
    """One cause for each true person who is not hit, and `false` for each other prediction."""
    coverage = match.intersections / match.true_areas  # (P, G)
    is_explained = match.hits[:, IOU_50_INDEX].copy()
    counts: Counter[str] = Counter()
    for fractions in coverage.T[~find_hit_people(match)]:
        is_fragment = fractions >= MIN_FRAGMENT_COVERAGE
        is_explained |= is_fragment
        if fractions.sum() < 0.5:
            counts["missed"] += 1
        elif fractions.max() >= 0.5 and (coverage[fractions.argmax()] >= 0.5).sum() > 1:
            counts["merged"] += 1
        elif is_fragment.sum() != 1:
            counts["split"] += 1
        else:
            counts["wrong_parts"] += 1
    counts["false"] = int((~is_explained).sum())
    return +counts


def rank_worst_images(matches: Sequence[Match]) -> list[int]:
    """The images' indices, by descending error count and then by missing overlap."""
    return _rank_images(matches, list(map(count_errors, matches)))


def explain_errors(ids: Sequence[str], matches: Sequence[Match]) -> dict[str, Any]:
    errors = list(map(count_errors, matches))
    worst = _rank_images(matches, errors)[:WORST_IMAGE_COUNT]
    is_hit = np.concatenate(list(map(find_hit_people, matches)))
    areas = np.concatenate([match.true_areas for match in matches])
    person_counts = np.array([match.true_count for match in matches])
    return {
        "people": len(is_hit),
        "found": int(is_hit.sum()),
        **{cause: sum(counts[cause] for counts in errors) for cause in ERROR_CAUSES},
        "recall_by_area": _compute_recall_by_bin(is_hit, areas, AREA_BIN_STARTS),
        "recall_by_person_count": _compute_recall_by_bin(
            is_hit, person_counts.repeat(person_counts), PERSON_COUNT_BIN_STARTS
        ),
        "worst_photos": {ids[index]: dict(errors[index]) for index in worst if errors[index]},
    }


def _rank_images(matches: Sequence[Match], errors: Sequence[Counter[str]]) -> list[int]:
    losses = [
        (counts.total(), (1 - match.overlaps.max(axis=0, initial=0)).sum())
        for match, counts in zip(matches, errors, strict=True)
    ]
    return sorted(range(len(matches)), key=losses.__getitem__, reverse=True)


def _compute_recall_by_bin(
    is_hit: np.ndarray, values: np.ndarray, bin_starts: Sequence[int]
) -> list[dict[str, Any]]:
    """For each bin of `values`: its start, its number of people, and their recall in percent."""
    bins = np.digitize(values, bin_starts[1:])
    groups = [is_hit[bins == index] for index in range(len(bin_starts))]
    return [
        {
            "from": start,
            "people": len(hits),
            "recall": float(100 * hits.mean()) if len(hits) else None,
        }
        for start, hits in zip(bin_starts, groups, strict=True)
    ]
