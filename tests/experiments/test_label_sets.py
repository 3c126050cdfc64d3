import pytest

from mhp.core.errors import InputError
from mhp.experiments.label_sets import order_label_sets, read_label_sets
from mhp.serialization.metadata import LabelSet
from tests.fakes import CLASS_NAMES, SPEC

NETWORK = SPEC.replace(heads={"clothes": ("background", "hat"), "parts": CLASS_NAMES})
PERSON = LabelSet(head="parts", classes=("background", "body"), groups={"body": CLASS_NAMES[1:]})


@pytest.mark.parametrize(
    ("class_names", "expected"),
    [
        (CLASS_NAMES, ["parts", "person", "clothes"]),
        (("void", "body"), ["person", "clothes", "parts"]),
    ],
)
def test_label_set_of_the_data_comes_first(class_names, expected):
    assert list(order_label_sets(NETWORK, {"person": PERSON}, class_names)) == expected


@pytest.mark.parametrize(
    ("label_set", "message"),
    [
        (PERSON, r"none of person, clothes, parts has the classes of data\.root"),
        (PERSON.replace(head="limbs"), "person: no head 'limbs'"),
        (PERSON.replace(groups={"body": ("arm",)}), "person: no class 'arm'"),
    ],
)
def test_invalid_label_sets_are_named(label_set, message):
    with pytest.raises(InputError, match=message):
        order_label_sets(NETWORK, {"person": label_set}, ("background", "torso", "head"))


def test_read_label_sets_validates_file(tmp_path):
    path = tmp_path / "sets.yaml"
    path.write_text(
        "person: {head: parts, classes: [background, body], groups: {body: [head, torso]}}"
    )
    assert read_label_sets(path) == {"person": PERSON}
    path.write_text("person: {head: parts, clases: []}")
    with pytest.raises(InputError, match=r"sets\.yaml: person\.clases: unknown"):
        read_label_sets(path)
