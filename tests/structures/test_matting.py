from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mhp.structures.parsing import Parsing
from mhp.structures.probability_map import ProbabilityMap

CLASS_NAMES = ("background", "head", "torso")
FOREGROUND, BACKGROUND = np.array([200, 40, 40]), np.array([30, 220, 60])


def make_disc(side, mask_error):
    """A disc with a soft edge, its true alpha, and a parsing whose outline is too large."""
    rows, columns = np.indices((side, side), np.float32) + 0.5
    depth = 0.4 * side - np.hypot(rows - 0.52 * side, columns - 0.47 * side)
    alpha = (0.5 + depth / (side / 200)).clip(0, 1)
    image = (BACKGROUND + alpha[..., None] * (FOREGROUND - BACKGROUND)).round().astype(np.uint8)
    labels = (depth > -mask_error).astype(np.uint8)
    values = np.zeros((3, side // 4, side // 4), np.uint8)
    values[1] = Image.fromarray(labels * 255).reduce(4)
    maps = (ProbabilityMap((0, 0, side, side), values),)
    return image, alpha, Parsing(labels, labels, np.ones(1), CLASS_NAMES, None, maps)


@pytest.mark.parametrize("has_probabilities", [True, False])
@pytest.mark.parametrize(("side", "mask_error"), [(400, 1), (1000, 3)])
def test_cutout_recovers_alpha_and_color(side, mask_error, has_probabilities):
    image, alpha, parsing = make_disc(side, mask_error)
    parsing = parsing if has_probabilities else replace(parsing, probability_maps=None)
    cutout = np.array(parsing.cutout(image, 1, full_canvas=True), float)
    assert np.abs(cutout[..., 3] / 255 - alpha).sum() < 0.25 * np.abs(parsing.persons - alpha).sum()
    assert (cutout[alpha == 0, 3] < 16).all()
    # The fraction of the background's color that remains visible.
    spill = (
        (cutout[..., 1] - FOREGROUND[1]) / (BACKGROUND[1] - FOREGROUND[1]) * cutout[..., 3] / 255
    )
    assert spill.max() < 0.15


def test_alpha_follows_probabilities_where_colors_are_equal():
    _, _, parsing = make_disc(200, 0)
    [certain] = parsing.probability_maps
    uncertain = replace(parsing, probability_maps=(replace(certain, values=certain.values // 2),))
    alpha, uncertain_alpha = (
        np.array(each.cutout(np.zeros((200, 200), np.uint8), 1, full_canvas=True))[..., 3]
        for each in (parsing, uncertain)
    )
    assert (uncertain_alpha <= alpha).all() and uncertain_alpha[100, 100] == 255
    assert (uncertain_alpha < alpha).sum() > 500  # the circumference
    assert np.mean((alpha > 127) != parsing.mask(1)) < 0.001


def test_cutout_is_independent_of_the_strip_size():
    image, _, parsing = make_disc(600, 1)
    expected = parsing.cutout(image, 1)
    with patch("mhp.structures.matting.STRIP_PIXELS", 5000):
        assert np.array_equal(parsing.cutout(image, 1), expected)


@given(st.integers(0, 10**6), st.sampled_from([None, ["head"]]))
def test_cutout_hides_nothing_and_shows_nobody_else(seed, classes):
    rng = np.random.default_rng(seed)
    persons, parts = rng.integers(0, 3, (2, *rng.integers(1, 6, 2)), np.uint8)
    persons, parts = (np.kron(each, np.ones((7, 9), np.uint8)) for each in (persons, parts))
    parsing = Parsing(parts * (persons > 0), persons, np.ones(2), CLASS_NAMES)
    image = rng.integers(1, 256, (*persons.shape, 3), np.uint8)
    mask, canvas = parsing.mask(1, classes), parsing.cutout(image, 1, classes, full_canvas=True)
    if not mask.any():
        assert canvas is None
        return
    pixels = np.array(canvas)
    assert not pixels[(pixels[..., 3] == 0) | ((persons > 0) & ~mask)].any()
    assert (np.abs(pixels[..., :3] - image.astype(int))[pixels[..., 3] == 255] <= 1).all()
    assert np.array_equal(canvas.crop(parsing.box(1, classes)), parsing.cutout(image, 1, classes))
