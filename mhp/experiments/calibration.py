"""Fit the person scores and the scale of the regressed count on the tune split."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mhp.core.config import BaseConfig
from mhp.data.ground_truth import GroundTruth
from mhp.evaluation.matching import Match, match_instances
from mhp.postprocessing.instances import Instances
from mhp.postprocessing.post_processor import PostProcessor
from mhp.postprocessing.scoring import fit_scorer, score_instances
from mhp.serialization.metadata import ScorerWeights


class Calibration(BaseConfig):
    """The fields of `InferenceSettings` that the stage `tune` fits."""

    count_scale: float
    scorer: ScorerWeights


class CalibrationSample(NamedTuple):
    match: Match  # of one image's P instances
    score_features: np.ndarray  # (P, len(SCORE_FEATURES))


def build_calibration_sample(
    post_processor: PostProcessor, instances: Instances, truth: GroundTruth
) -> CalibrationSample:
    equal_scores = np.ones(len(instances.ids))  # these keep the order of the instances
    parsing = post_processor.build_parsing(instances, truth.shape, equal_scores)
    match = match_instances(truth, parsing)
    return CalibrationSample(match, instances.score_features[match.person_ids - 1])


def calibrate_scorer(samples: Sequence[CalibrationSample]) -> tuple[ScorerWeights, list[Match]]:
    """The fitted scorer, and the matches with its scores."""
    overlaps = np.concatenate([match.overlaps.max(axis=1, initial=0) for match, _ in samples])
    scorer = fit_scorer(np.concatenate([features for _, features in samples]), overlaps)
    return scorer, [
        replace(match, scores=score_instances(features, scorer)) for match, features in samples
    ]


def fit_count_scale(counts: Sequence[tuple[float, int]]) -> float:
    """The factor that makes the regressed counts sum to the true ones, from a pair for each image.

    The count is learned on crops, and is biased on whole images.
    """
    regressed, true = np.sum(counts, axis=0)
    return float(true / regressed) if true and regressed else 1
