"""Spectral clustering of embeddings into people (section 4.3)."""

import numpy as np

from mhp.core.limits import check_person_count


def compute_affinity(features: np.ndarray) -> np.ndarray:
    """Eq. 6: (N, C_F) features, in units of theta, to (N, N) affinities."""
    norms = np.square(features).sum(axis=1) / 2
    # The lower bound avoids slow denormal results.
    return np.exp((features @ features.T - norms[:, None] - norms).clip(-30, 0))


def count_from_spectrum(affinity: np.ndarray, threshold: float) -> int:
    """Each connected component gives the normalized affinity one eigenvalue near 1."""
    scale = affinity.sum(axis=1) ** -0.5
    return int((np.linalg.eigvalsh(affinity * scale * scale[:, None]) > threshold).sum())


def cluster_nodes(affinity: np.ndarray, count: int) -> np.ndarray:
    """(N, N) affinities to (N,) consecutive cluster indices."""
    check_person_count(min(count, len(affinity)))
    if count <= 1:
        return np.zeros(len(affinity), np.intp)
    if count >= len(affinity):
        return np.arange(len(affinity))
    from sklearn.cluster import spectral_clustering  # slow to import

    # The offset keeps the graph connected. `cluster_qr`, unlike k-means, has no random start.
    clusters = spectral_clustering(
        affinity.astype(np.float64) + 1e-6,
        n_clusters=count,
        assign_labels="cluster_qr",
        random_state=0,
    )
    return np.unique(clusters, return_inverse=True)[1]
