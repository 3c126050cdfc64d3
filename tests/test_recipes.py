"""Runs the examples of `docs/recipes.md` with the bundled model."""

import re
import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
from PIL import Image
from skimage.data import astronaut

from tests.conftest import ROOT

# Pixels of the photo below, as (row, column).
FACES, SUIT, BACKGROUND = [(58, 112), (45, 331)], (175, 80), (20, 230)


@pytest.fixture
def photo(tmp_path, monkeypatch):
    """A large and a small astronaut, side by side."""
    portrait, image = Image.fromarray(astronaut()), Image.new("RGB", (448, 256), "gray")
    image.paste(portrait.resize((256, 256)))
    image.paste(portrait.resize((170, 170)), (256, 6))
    monkeypatch.chdir(tmp_path)
    image.save("photo.jpg", quality=95)
    return read_pixels("photo.jpg")


def read_pixels(name):
    return np.asarray(Image.open(name), int)


def run_recipe(heading):
    page = (ROOT / "docs" / "recipes.md").read_text()
    variables = {}
    exec(re.search(rf"^## {heading}.*?```python\n(.*?)```", page, re.M | re.S)[1], variables)
    return variables


def test_blur_recipe_spares_largest_person(photo):
    run_recipe("Blur everyone")
    is_changed = (read_pixels("blurred.png") != photo).any(axis=2)
    assert [is_changed[point] for point in (*FACES, BACKGROUND)] == [False, True, False]


def test_recolor_recipe_changes_only_garment(photo):
    run_recipe("Recolor")
    pixels = read_pixels("recolored.png")
    assert photo[SUIT].argmax() == 0 and pixels[SUIT].argmax() == 2
    assert all((pixels[point] == photo[point]).all() for point in (*FACES, BACKGROUND))


def test_agnostic_recipe_masks_garment_and_not_face(photo):
    run_recipe('An "agnostic"')
    mask = read_pixels("agnostic.png")
    assert mask[SUIT] and not any(mask[point] for point in (*FACES, BACKGROUND))


def test_webcam_recipe_keeps_ids(photo, monkeypatch):
    cv2, frame = MagicMock(), photo[..., ::-1].astype(np.uint8)
    frames = [(True, frame), (True, np.roll(frame, 6, axis=1)), (False, None)]
    cv2.VideoCapture.return_value.read.side_effect = frames
    monkeypatch.setitem(sys.modules, "cv2", cv2)
    parsing = run_recipe("A webcam")["parsing"]
    assert cv2.imshow.call_count == 2
    assert {parsing.track_ids[parsing.persons[row, column + 6] - 1] for row, column in FACES} == {
        1,
        2,
    }


def test_supervision_recipe_gives_a_mask_for_each_person(photo):
    pytest.importorskip("supervision")
    detections = run_recipe("Convert to")["detections"]
    (first,), (second,) = (np.flatnonzero(detections.mask[:, *point]) for point in FACES)
    assert detections.xyxy[first, 0] < 100 and detections.xyxy[second, 0] > 240
