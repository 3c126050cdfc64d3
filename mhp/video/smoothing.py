"""Temporal smoothing of part labels within each track, along the optical flow."""

import numpy as np
from scipy import ndimage

from mhp.core.geometry import Shape, resize_labels
from mhp.structures.parsing import Parsing
from mhp.video.motion import Motion, create_grid, sample_bilinear, sample_nearest, to_points

# The weight of earlier frames. A label that lasts one frame is outvoted; one that lasts two wins.
HISTORY_WEIGHT = 0.68
RESIDUAL_SCALE = 20  # color levels at which the history's weight has fallen to 1/e
CHUNK_SIZE = 2**16  # pixels that are relabeled at once


class LabelSmoother:
    """Keeps an exponential moving average of the labels, at the thumbnail's resolution.

    A pixel inherits votes only from the same track, and only where its color followed the flow.
    Outlines and person numbers are never changed, so nothing trails a moving person.
    """

    def __init__(self) -> None:
        self._votes = np.zeros((0, 0, 0), np.float32)  # (h, w, C)
        self._track_map = np.zeros((0, 0), np.int64)

    def smooth_parts(self, parsing: Parsing, motion: Motion | None, shape: Shape) -> np.ndarray:
        """(H, W) labels. `shape` is the thumbnail's, and `motion` is None at a shot's start."""
        assert parsing.track_ids is not None
        labels = resize_labels(parsing.parts, shape)
        track_map = np.append(0, parsing.track_ids)[resize_labels(parsing.persons, shape)]
        # Channel 0, the background's, holds the total weight of the history.
        history = np.zeros((*shape, len(parsing.class_names)), np.float32)
        if motion:
            sources = create_grid(shape) + motion.flow
            is_tracked = (sample_nearest(self._track_map, sources) == track_map) & (track_map > 0)
            votes = sample_bilinear(self._votes, sources[is_tracked])
            weights = HISTORY_WEIGHT * np.exp(
                -((motion.residual[is_tracked] / RESIDUAL_SCALE) ** 2)
            )
            votes *= (weights / (votes.sum(axis=1) + 1e-6))[:, None]
            votes[:, 0] = votes.sum(axis=1)
            history[is_tracked] = votes

        is_person = (track_map > 0) & (labels > 0)
        self._votes, self._track_map = np.zeros_like(history), track_map
        self._votes[is_person] = votes = _add_votes(history[is_person], labels[is_person])
        is_changed = np.zeros(shape, bool)
        is_changed[is_person] = votes.argmax(axis=1) != labels[is_person]

        parts = parsing.parts.copy()
        is_near_change = resize_labels(ndimage.maximum_filter(is_changed, 3), parts.shape)
        indices = np.flatnonzero(is_near_change & (parts > 0) & (parsing.persons > 0))
        for start in range(0, len(indices), CHUNK_SIZE):
            rows, columns = np.divmod(indices[start : start + CHUNK_SIZE], parts.shape[1])
            votes = sample_bilinear(history, to_points(rows, columns, parts.shape))
            parts[rows, columns] = _add_votes(votes, parts[rows, columns]).argmax(axis=1)
        return parts


def _add_votes(history: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give the remaining weight of (N, C) `history` to (N,) `labels`, in place."""
    history[np.arange(len(labels)), labels] += 1 - history[:, 0]
    history[:, 0] = 0
    return history
