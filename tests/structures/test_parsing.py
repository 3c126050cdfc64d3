import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from mhp.core.errors import InputError
from mhp.structures.parsing import Parsing
from mhp.structures.probability_map import ProbabilityMap

PARSING = Parsing(
    np.array([[0, 1, 1, 1], [2, 2, 2, 2]], np.uint8),
    np.array([[0, 1, 2, 3], [2, 1, 2, 2]], np.uint8),
    np.array([0.9, 0.4, 0.6]),
    ("background", "head", "torso"),
)


def test_masks_boxes_and_areas():
    assert PARSING.mask(2, ["torso"]).astype(int).tolist() == [[0, 0, 0, 0], [1, 0, 1, 1]]
    assert (PARSING.box(1), PARSING.box(2, ["head"])) == ((1, 0, 2, 2), (2, 0, 3, 1))
    assert PARSING.box(3, ["torso"]) is None and PARSING.areas.tolist() == [2, 4, 1]
    with pytest.raises(InputError, match="no person 0"):
        PARSING.mask(0)
    with pytest.raises(InputError, match="no class 'hat'"):
        PARSING.mask(1, ["hat"])


def test_cutout_of_a_uniform_image_is_the_mask():
    cutout = np.array(PARSING.cutout(np.full((2, 4, 3), 7, np.uint8), 2))
    assert np.array_equal(cutout, PARSING.mask(2)[..., None] * [7, 7, 7, 255])
    with pytest.raises(InputError, match=r"the image is \(4, 2\)"):
        PARSING.cutout(np.zeros((4, 2), np.uint8), 1)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [1, 2, 3]),
        ({"min_score": 0.6}, [1, 3]),
        ({"min_area": 2}, [1, 2]),
        ({"top": 2}, [1, 3]),
        ({"largest": 1}, [2]),
        ({"largest": 1, "min_score": 0.5}, [1]),
        ({"point": (3.5, 0)}, [3]),
        ({"point": (0, 0)}, []),
    ],
)
def test_select_keeps_every_field_aligned(options, expected):
    maps = tuple(ProbabilityMap((0, 0, 4, 2), np.full((3, 1, 1), n, np.uint8)) for n in (1, 2, 3))
    parsing = replace(PARSING, track_ids=np.array([10, 20, 30]), probability_maps=maps)
    selected = parsing.select(**options)
    assert selected.track_ids.tolist() == [10 * person for person in expected]
    assert np.array_equal(selected.parts, parsing.parts * np.isin(parsing.persons, expected))
    for number, person in enumerate(expected, 1):
        assert selected.scores[number - 1] == parsing.scores[person - 1]
        assert np.array_equal(selected.mask(number), parsing.mask(person))
        assert np.array_equal(selected.probability(number), parsing.probability(person))


@pytest.mark.parametrize(
    "options", [{"top": 0}, {"largest": 1.5}, {"point": (-1, 0)}, {"point": (1,)}]
)
def test_select_rejects_invalid_criteria(options):
    with pytest.raises(InputError, match=next(iter(options))):
        PARSING.select(**options)


def test_save_adds_and_replaces_results(tmp_path):
    PARSING.save(tmp_path, "trip 2/a")
    PARSING.save(tmp_path, "b")
    PARSING.keep([3]).save(tmp_path, "b")
    assert (tmp_path / "results.txt").read_text() == "trip%202/a 1 0.9 2 0.4 3 0.6\nb 1 0.6\n"
    loaded = Parsing.load(tmp_path, "trip 2/a")
    for name in ("parts", "persons", "scores", "class_names"):
        assert np.array_equal(getattr(loaded, name), getattr(PARSING, name))
    with pytest.raises(InputError, match="no image 'c'"):
        Parsing.load(tmp_path, "c")


def test_save_rejects_what_would_corrupt_a_directory(tmp_path):
    PARSING.save(tmp_path, "a")
    with pytest.raises(InputError, match="other classes"):
        replace(PARSING, class_names=("background", "hat", "bag")).save(tmp_path, "b")
    for image_id in ("", "../a", str(tmp_path / "a")):
        with pytest.raises(InputError, match="image_id"):
            PARSING.save(tmp_path, image_id)
    (tmp_path / ".mhp-journal.jsonl").touch()
    with pytest.raises(InputError, match="mhp parse"):
        PARSING.save(tmp_path, "b")
    assert [path.name for path in tmp_path.rglob("*.png")] == ["a.png", "a.png"]


def test_plot_and_notebook_picture():
    assert PARSING.plot(Image.new("RGB", (4, 2), "blue")).getpixel((0, 0)) == (0, 0, 255)
    assert np.array_equal(Image.open(io.BytesIO(PARSING._repr_png_())), PARSING.plot())
