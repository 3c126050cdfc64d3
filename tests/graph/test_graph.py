import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mhp.graph.targets import compute_majority_vote
from mhp.models.affinity import compute_gaussian_affinity, compute_true_affinity, pool_superpixels
from mhp.postprocessing.clustering import cluster_nodes, count_from_spectrum


def test_majority_vote():
    superpixels = np.array([[0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4]])
    instance_map = np.array([[1, 1, 2, 0, 0, 2, 255, 255, 2, 1, 2, 255]], np.uint8)
    assert compute_majority_vote(superpixels, instance_map).tolist() == [1, 0, 2, 0, 0]


def test_background_nodes_have_no_true_edges():
    expected = [[1, 0, 0, 1], [0, 0, 0, 0], [0, 0, 1, 0], [1, 0, 0, 1]]
    assert compute_true_affinity(torch.tensor([1, 0, 2, 1])).tolist() == expected


@given(st.integers(0, 10**6))
def test_renumbering_people_leaves_the_true_affinity(seed):
    rng = np.random.default_rng(seed)
    superpixels, instance_map = rng.integers(0, 12, (6, 8)), rng.integers(0, 4, (6, 8))
    table = np.array([0, *rng.choice(np.arange(1, 255), 3, replace=False)])
    before, after = (
        compute_true_affinity(
            torch.from_numpy(compute_majority_vote(superpixels, m.astype(np.uint8)))
        )
        for m in (instance_map, table[instance_map])
    )
    assert torch.equal(before, after)


def test_pooling_is_the_mean_of_each_node(rng):
    features = torch.tensor(rng.normal(size=(2, 3, 5, 6)))
    nodes = torch.tensor(rng.choice([0, 1, 3, 4], (2, 5, 6)))  # 2 is empty, and 4 is no node
    pooled = pool_superpixels(features, nodes, 4)
    for image, node in np.ndindex(2, 4):
        mean = features[image][:, nodes[image] == node].mean(dim=1).nan_to_num()
        assert torch.allclose(pooled[image, node], mean)


def test_the_kernel_of_eq_6():
    affinity = compute_gaussian_affinity(torch.tensor([[0.0, 0.0], [3.0, 4.0]]), theta=2)
    far = math.exp(-25 / 8)
    assert affinity.flatten().tolist() == pytest.approx([1, far, far, 1])


@pytest.mark.parametrize("sizes", [[30], [40, 3], [5, 20, 9, 60], [2] * 50])
def test_separate_groups_are_counted_and_found(sizes, rng):
    people = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    features = 6 * np.eye(len(sizes))[people] + rng.normal(0, 0.03, (len(people), len(sizes)))
    affinity = compute_gaussian_affinity(torch.tensor(features).float(), 1).numpy()
    assert count_from_spectrum(affinity, 0.5) == len(sizes)
    clusters = cluster_nodes(affinity, len(sizes))
    assert ((clusters[:, None] == clusters) == (people[:, None] == people)).all()


@pytest.mark.parametrize(("count", "expected"), [(0, [0, 0, 0]), (3, [0, 1, 2]), (9, [0, 1, 2])])
def test_the_count_is_clamped(count, expected):
    assert cluster_nodes(np.eye(3), count).tolist() == expected
