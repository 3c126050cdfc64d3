"""The bundled model on real images."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

import mhp
from mhp.core.labels import remove_side
from mhp.data import classes
from mhp.serialization.model_file import BUNDLED_MODEL

ASTRONAUT = data.astronaut()
TWINS = np.hstack([ASTRONAUT[:, :380], ASTRONAUT[:, 380::-1]])


@pytest.fixture(scope="module")
def parser():
    return mhp.Parser.load("body", "cpu")


def get_names(parsing, rows, columns):
    return [parsing.class_names[label] for label in parsing.parts[rows, columns]]


def test_two_people_and_their_parts(device_name):
    parsing = mhp.Parser.load("body", device_name)(TWINS)
    assert parsing.parts.shape == TWINS.shape[:2]
    assert np.array_equal(parsing.parts > 0, parsing.persons > 0)
    assert list(parsing.scores) == sorted(parsing.scores, reverse=True)
    rows, columns = [120, 330, 120, 330], [225, 210, 535, 550]  # each face and chest
    assert get_names(parsing, rows, columns) == ["head", "torso"] * 2
    assert parsing.persons[rows, columns].tolist() in ([1, 1, 2, 2], [2, 2, 1, 1])


def test_clothes_names_garments_for_each_person():
    parsing = mhp.Parser.load("clothes", "cpu")(TWINS)
    rows, columns = [40, 120, 120], [225, 225, 535]
    assert get_names(parsing, rows, columns) == ["hair", "face", "face"]
    assert get_names(parsing, [330], [210])[0] in ("upper-clothes", "dress")
    assert parsing.persons[rows, columns].tolist() in ([1, 1, 2], [2, 2, 1])


def test_sides_are_the_persons_own(parser):
    parsing = parser.replace(labels="body-sides")(ASTRONAUT)
    left, right = (
        np.nonzero(parsing.mask(1, [f"{side}-upper-arm"]))[1].mean() for side in ("left", "right")
    )
    assert right < 200 < left  # she faces the camera


def test_label_sets_have_the_ids_of_their_data_sets(parser):
    limbs = ("upper-arm", "lower-arm", "upper-leg", "lower-leg")
    expected = {
        "body": ("background", "head", "torso", *limbs),
        "clothes": tuple(dict.fromkeys(map(remove_side, classes.MHP_V1))),
        "clothes-fine": (*classes.LIP, "belt", "bag", "torso-skin"),
        "mhp-v1": classes.MHP_V1,
        "atr": classes.ATR,
        "lip": classes.LIP,
        "cihp": classes.CIHP,
    }
    assert parser.label_sets.items() >= expected.items()


def test_every_input_type_gives_the_same_result(parser, tmp_path):
    Image.fromarray(TWINS).save(tmp_path / "a.png")
    expected = parser(TWINS)
    for parsing in parser.parse_many([str(tmp_path / "a.png"), Image.fromarray(TWINS)]):
        for name in ("parts", "persons", "scores"):
            assert np.array_equal(getattr(parsing, name), getattr(expected, name))


@pytest.mark.parametrize("shape", [(1, 1), (50, 10_000), (300, 200)])
def test_flat_color_has_nobody(shape, parser):
    parsing = parser(np.full((*shape, 3), 90, np.uint8))
    assert (parsing.parts.shape, len(parsing.scores), parsing.parts.max()) == (shape, 0, 0)


def test_reflection_that_fills_a_crop_is_no_person(parser):
    assert len(parser(ASTRONAUT).scores) == 1


def test_page_of_text_has_nobody(parser):
    assert len(parser(data.page()).scores) == 0


def test_panorama_has_each_person_once(parser):
    panorama = np.full((512, 8000, 3), 128, np.uint8)
    for left in (500, 3000, 6000):
        panorama[:, left : left + 400] = ASTRONAUT[:, :400]
    parsing = parser(panorama)
    assert sorted(parsing.persons[120, [725, 3225, 6225]]) == list(parsing.person_ids) == [1, 2, 3]


def test_bundled_model_is_within_55_mb():
    assert BUNDLED_MODEL.stat().st_size <= 55_000_000
