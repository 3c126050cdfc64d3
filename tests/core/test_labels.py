import numpy as np
import pytest

from mhp.core.errors import InputError
from mhp.core.labels import LabelMapping, build_mirror_table, get_side, remove_side
from mhp.data import classes


def get_swaps(class_names):
    table = build_mirror_table(class_names)
    return {int(label): int(table[label]) for label in np.flatnonzero(table != np.arange(256))}


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("left-arm", "right-arm"),
        ("arm_left", "arm_right"),
        ("LeftArm", "RightArm"),
        ("l_arm", "r_arm"),
        ("LArm", "RArm"),
        ("upperArm.L", "upperArm.R"),
        ("Arm (L)", "Arm (R)"),
        ("LEFT ARM", "Right-arm"),
        ("upper-left-arm", "upper-right-arm"),
        ("leftarm", "rightarm"),
        ("armleft", "armright"),
        ("luarm", "ruarm"),
        ("left", "right"),
        ("left 腕", "right 腕"),
    ],
)
def test_mirror_table_swaps_usual_spellings(left, right):
    assert get_swaps(["background", right, "leg", "bright", left]) == {1: 4, 4: 1}


def test_mirror_table_swaps_published_pairs():
    assert get_swaps(classes.MHP_V1) == {9: 10, 10: 9, 12: 13, 13: 12, 14: 15, 15: 14}
    assert sorted(get_swaps(classes.MHP_V2)) == [5, 6, 7, 8, *range(22, 34)]


@pytest.mark.parametrize("names", [["arm_left"], ["l_arm", "r_leg"], ["l_a", "left-a", "right-a"]])
def test_mirror_table_refuses_side_without_partner(names):
    with pytest.raises(InputError, match=f"other side of '{names[0]}'"):
        build_mirror_table(["background", *names])


@pytest.mark.parametrize(
    ("name", "side", "part"),
    [("left-upper-arm", "left", "upper-arm"), ("ShoeR", "right", "shoe"), ("T/x", None, "T/x")],
)
def test_side_is_split_from_part(name, side, part):
    assert (get_side(name), remove_side(name)) == (side, part)


def test_lookup_table_ignores_partial_and_unmapped_classes():
    sources, targets = ["bg", "coat", "skin", "ring", "arm"], ["background", "top", "arm", "leg"]
    groups = {"top": ["coat"], "arm": ["skin"], "leg": ["skin"]}
    mapping = LabelMapping.from_groups(sources, targets, groups)
    assert mapping.to_lookup_table()[:6].tolist() == [0, 1, 255, 255, 2, 255]
    assert mapping.get_unmapped_sources() == ["ring"]
