"""People as the modes of an embedding, found by mean shift. Distances are in units of theta."""

import math
from collections.abc import Iterable

import numpy as np

MAX_SAMPLES = 16_000  # pixels of an image; about the size of the network's output grid
MAX_SHIFTS = 10
BANDWIDTH = 0.7
MIN_MODE_DISTANCE = 1.3
MIN_MODE_SIZE = 6  # samples


def find_centers(
    embedding: np.ndarray, mask: np.ndarray, known_centers: Iterable[np.ndarray] = ()
) -> np.ndarray:
    """(P, C_F): `known_centers`, then the distinct modes of a (C_F, H, W) embedding in `mask`."""
    stride = max(1, round(math.sqrt(mask.size / MAX_SAMPLES)))
    points = embedding[:, ::stride, ::stride][:, mask[::stride, ::stride]].T
    centers = list(known_centers)
    for mode in find_modes(points, BANDWIDTH, MIN_MODE_SIZE):
        if all(np.linalg.norm(mode - center) > MIN_MODE_DISTANCE for center in centers):
            centers.append(mode)
    return np.array(centers, np.float32).reshape(-1, len(embedding))


def find_modes(points: np.ndarray, bandwidth: float, min_size: float) -> np.ndarray:
    """(n, C_F) points to (P, C_F) cluster centers, by descending size.

    Each center converges by mean shift from an unassigned point, and takes the points in its ball.
    """
    remaining, clusters = np.random.default_rng(0).permutation(points), []
    while len(remaining) >= max(min_size, 1):
        center = remaining[0]
        for _ in range(MAX_SHIFTS):
            offsets = remaining - center
            is_inside = np.einsum("ij,ij->i", offsets, offsets) < bandwidth**2
            center, previous = remaining[is_inside].mean(axis=0), center
            if np.array_equal(center, previous):
                break
        clusters.append((int(is_inside.sum()), center))
        remaining = remaining[~is_inside]
    clusters.sort(key=lambda cluster: -cluster[0])
    centers = [center for size, center in clusters if size >= min_size]
    return np.array(centers, np.float32).reshape(-1, points.shape[1])
