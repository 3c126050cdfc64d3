"""A score for each person, which AP needs and the paper does not define.

It is the overlap with the ground truth that a linear model, fitted on the tune split, predicts.
"""

import numpy as np

from mhp.serialization.metadata import ScorerWeights

SCORE_FEATURES = tuple(name for name in ScorerWeights.model_fields if name != "bias")
RIDGE_PENALTY = 5


def score_instances(features: np.ndarray, scorer: ScorerWeights) -> np.ndarray:
    """(P, len(SCORE_FEATURES)) to (P,) scores in (0, 1)."""
    weights = [getattr(scorer, name) for name in SCORE_FEATURES]
    return 1 / (1 + np.exp(-scorer.bias - (features * weights).sum(axis=1)))


def fit_scorer(features: np.ndarray, overlaps: np.ndarray) -> ScorerWeights:
    """Ridge regression on standardized features, which is stable on a few instances."""
    if len(features) == 0:
        return ScorerWeights()
    overlaps = overlaps.clip(0.05, 0.95)
    targets = np.log(overlaps / (1 - overlaps))
    mean, std = features.mean(axis=0), features.std(axis=0) + 1e-3
    inputs = (features - mean) / std
    gram = inputs.T @ inputs + RIDGE_PENALTY * np.eye(len(SCORE_FEATURES))
    weights = np.linalg.solve(gram, inputs.T @ targets) / std
    bias = targets.mean() - mean @ weights
    return ScorerWeights(bias=bias, **dict(zip(SCORE_FEATURES, weights, strict=True)))
