import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from mhp.core.errors import InputError
from mhp.structures.parsing import Parsing
from mhp.structures.probability_map import ProbabilityMap

CLASS_NAMES = ("background", "head", "torso")


@given(st.integers(0, 10**6), st.sampled_from([None, ["head"], ["torso", "head", "head"]]))
def test_probability_matches_scipy_interpolation(seed, classes):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 128, (3, 4, 5), np.uint8)
    left, top = rng.uniform(-10, 35, 2)
    width, height = rng.uniform(6, 40, 2)
    labels = np.zeros((30, 40), np.uint8)
    maps = (ProbabilityMap((left, top, left + width, top + height), values),)
    parsing = Parsing(labels, labels, np.ones(1), CLASS_NAMES, probability_maps=maps)

    rows, columns = np.indices(labels.shape) + 0.5
    rows, columns = (rows - top) / height, (columns - left) / width
    total = (values[1] if classes == ["head"] else values[1] + values[2]) / 255
    expected = map_coordinates(total, [4 * rows - 0.5, 5 * columns - 0.5], order=1, mode="nearest")
    expected *= (rows >= 0) & (rows < 1) & (columns >= 0) & (columns < 1)
    assert parsing.probability(1, classes).dtype == np.float32
    np.testing.assert_allclose(parsing.probability(1, classes), expected, atol=1e-4)


def test_probability_without_maps_is_the_mask():
    labels = np.array([[0, 1, 2]], np.uint8)
    parsing = Parsing(labels, labels.clip(0, 1), np.ones(1), CLASS_NAMES)
    assert parsing.probability(1, ["torso"]).tolist() == [[0, 0, 1]]


def test_track_ids_must_match_scores():
    labels = np.zeros((1, 1), np.uint8)
    with pytest.raises(InputError, match="2 track_ids for 1 scores"):
        Parsing(labels, labels, np.ones(1), CLASS_NAMES, np.arange(2))
