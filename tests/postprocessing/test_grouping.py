import math

import numpy as np
import pytest
from PIL import Image

from mhp.core.errors import InputError
from mhp.postprocessing.clustering import cluster_nodes, compute_affinity, count_from_spectrum
from mhp.postprocessing.grouping import build_graph, cluster_instances, cluster_pixels
from mhp.postprocessing.pixel_maps import PixelMaps
from tests.fakes import SETTINGS

# Four nodes of three pixels. The second is mostly person A, and the last mostly background.
SUPERPIXELS = np.repeat(np.arange(4), 3)[None]
EMBEDDING = np.array([0, 0, 0, 0, 0, 4, 9, 9, 9, 9, 9, 9], np.float32)
IS_FOREGROUND = np.arange(12) < 10


def build_maps(embedding=EMBEDDING, is_foreground=IS_FOREGROUND, count=2):
    logits = np.stack([~is_foreground, is_foreground]).astype(np.float32)[:, None]
    return PixelMaps(Image.new("RGB", (12, 1)), logits, embedding[None, None], count)


def cluster(maps, true_count=None, **settings):
    graph = build_graph(maps, SUPERPIXELS)
    return cluster_instances(maps, graph, SETTINGS.grouping.replace(**settings), true_count)


def test_affinity_is_eq_6():
    far = math.exp(-25 / 2)
    affinity = compute_affinity(np.array([[0.0, 0.0], [3.0, 4.0]]))
    assert affinity.ravel().tolist() == pytest.approx([1, far, far, 1])


def test_graph_pools_features_and_keeps_foreground_nodes():
    graph = build_graph(build_maps(), SUPERPIXELS)
    assert graph.features[:, 0].tolist() == pytest.approx([0, 4 / 3, 9, 9])
    assert graph.is_foreground.tolist() == [True, True, True, False]


@pytest.mark.parametrize(("by_pixel", "first_size"), [(True, 5), (False, 6)])
def test_pixels_follow_their_embedding_or_their_superpixel(by_pixel, first_size):
    maps = build_maps(np.where(EMBEDDING == 4, 6, EMBEDDING))
    [ids] = cluster(maps, by_pixel=by_pixel, count="regressed").instance_map
    assert (ids == ids[0]).tolist() == [index < first_size for index in range(12)]
    assert set(ids) == {1, 2}


def test_count_comes_from_the_chosen_source():
    maps = build_maps(count=1.2)
    assert cluster(maps, count="regressed").count == 1
    assert cluster(maps, count="spectrum").count == 2
    assert cluster(maps, true_count=3).count == 3
    assert not cluster(build_maps(is_foreground=np.zeros(12, bool))).instance_map.any()


@pytest.mark.parametrize("sizes", [[30], [40, 3], [5, 20, 9, 60], [2] * 50])
def test_separate_components_are_counted_and_recovered(sizes, rng):
    ids = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    features = 6 * np.eye(len(sizes))[ids] + rng.normal(0, 0.03, (len(ids), len(sizes)))
    affinity = compute_affinity(features.astype(np.float32))
    assert count_from_spectrum(affinity, 0.5) == len(sizes)
    clusters = cluster_nodes(affinity, len(sizes))
    assert np.array_equal(clusters[:, None] == clusters, ids[:, None] == ids)


@pytest.mark.parametrize(("count", "expected"), [(0, [0, 0, 0]), (3, [0, 1, 2]), (900, [0, 1, 2])])
def test_count_is_bounded_by_the_nodes(count, expected):
    assert cluster_nodes(np.eye(3), count).tolist() == expected


def test_more_than_254_people_are_refused():
    with pytest.raises(InputError, match="255 people are past the limit of 254"):
        cluster_nodes(np.eye(300), 255)


def test_modes_separate_people_and_ignore_fringes_and_specks():
    values = np.repeat(np.float32([0, 1, 5, 9, 20]), [40, 10, 8, 3, 9])  # the last is background
    assignment = cluster_pixels(build_maps(values, values < 20))
    assert assignment.instance_map[0, :61].tolist() == [1] * 50 + [2] * 11
