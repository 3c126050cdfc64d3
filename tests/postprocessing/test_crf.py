import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist
from skimage import data

from mhp.experiments.reference_crf import PyDenseCrf
from mhp.postprocessing.crf.energy import Pairwise, compute_instance_unary
from mhp.postprocessing.crf.mean_field import MeanField
from mhp.serialization.metadata import CrfSettings, KernelWeights

SETTINGS = CrfSettings(iterations=5, bilateral_position=20, bilateral_color=13, spatial_position=3)
WEIGHTS = [
    KernelWeights(bilateral=3),
    KernelWeights(spatial=3),
    KernelWeights(feature=2),
    KernelWeights(feature=1, bilateral=2, spatial=1),
]


class ExactFilter:
    """Replaces the lattice with the sum over every pair of points."""

    def __init__(self, features):
        self.samples = features

    def sum(self, values, sources, targets):
        return values @ np.exp(-cdist(sources, targets, "sqeuclidean") / 2)


def build_problem(image, rng, blur):
    """Smooth random unaries and features on a real image."""

    def sample_maps(channel_count, std):
        noise = gaussian_filter(rng.normal(size=(channel_count, *image.shape[:2])), (0, blur, blur))
        return (noise / noise.std() * std).astype(np.float32)

    return Pairwise(image.copy(), sample_maps(3, 1.5), SETTINGS), sample_maps(4, 2)


def solve_brute_force(pairwise, unary, weights):
    """Mean field for Eq. 14, with Eq. 18 written out for every pair of pixels."""

    def compute_kernel(values, width):
        values = np.asarray(values, float).reshape(unary[0].size, -1)
        return np.exp(-((values[:, None] - values) ** 2).sum(axis=2) / (2 * width**2))

    position = np.indices(unary.shape[1:]).transpose(1, 2, 0)
    kernels = [
        (weights.feature, compute_kernel(pairwise.embedding.transpose(1, 2, 0), 1)),
        (weights.bilateral, compute_kernel(position, 20) * compute_kernel(pairwise.image, 13)),
        (weights.spatial, compute_kernel(position, 3)),
    ]
    coupling = sum(w * k / np.sqrt(np.outer(k.sum(axis=0), k.sum(axis=0))) for w, k in kernels)
    potentials = logits = unary.reshape(len(unary), -1)
    for _ in range(SETTINGS.iterations):
        logits = potentials + (np.exp(logits) / np.exp(logits).sum(axis=0)) @ coupling
    return logits.argmax(axis=0).reshape(unary.shape[1:])


def compute_relative_error(labels, expected, unary):
    """The wrong pixels, as a fraction of those that the reference changes."""
    changed_count = (unary.argmax(axis=0) != expected).sum()
    assert changed_count > 20
    return (labels != expected).sum() / changed_count


@pytest.mark.parametrize("weights", WEIGHTS)
def test_solver_matches_brute_force_mean_field(weights, rng):
    pairwise, unary = build_problem(data.astronaut()[::16, ::16], rng, 1)
    expected = solve_brute_force(pairwise, unary, weights)
    exact, lattice = MeanField(pairwise, ExactFilter), MeanField(pairwise)
    assert compute_relative_error(exact.solve(unary, weights), expected, unary) < 0.01
    assert compute_relative_error(lattice.solve(unary, weights), expected, unary) < 0.15


@pytest.mark.parametrize("weights", WEIGHTS)
def test_solver_matches_pydensecrf_on_a_whole_image(weights, rng):
    pytest.importorskip("pydensecrf")
    pairwise, unary = build_problem(data.astronaut()[:375, :500], rng, 8)
    expected = PyDenseCrf(pairwise).solve(unary, weights)
    assert compute_relative_error(MeanField(pairwise).solve(unary, weights), expected, unary) < 0.15


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (518, 3)])
def test_solver_handles_one_label_and_thin_images(shape):
    zeros = np.zeros((8, *shape), np.float32)
    solver = MeanField(Pairwise(np.zeros((*shape, 3), np.uint8), zeros, SETTINGS))
    assert not solver.solve(zeros[:1], WEIGHTS[-1]).any()
    assert solver.solve(np.stack([zeros[0], zeros[0] + 0.5]), WEIGHTS[-1]).all()


def test_instance_unary_is_eq_15_and_16():
    unary = compute_instance_unary(np.array([[0.9, 0.2]]), np.array([[2, 0]]), count=2)
    assert np.allclose(np.exp(unary[:, 0].T), [[0.1, 0.9, 1.8], [1.6, 0.2, 0.2]])
