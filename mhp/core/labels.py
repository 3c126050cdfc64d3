"""Mappings between class lists: for output label sets, partial labels and `--mapping`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mhp.core.errors import InputError
from mhp.core.limits import IGNORE_INDEX

Side = Literal["left", "right"]

SIDE_WORDS: dict[str, Side] = {"left": "left", "l": "left", "right": "right", "r": "right"}
# Words end at punctuation, white space, digits, a change of case, or a leading `left` or `right`.
WORD_PATTERN = re.compile(r"^(?i:left|right)|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")


@dataclass(frozen=True, eq=False)
class LabelMapping:
    """`matrix[s, t]` is True where source class `s` maps to target class `t`.

    A row with several entries is a partial label. A row without any has no counterpart.
    """

    source_names: tuple[str, ...]
    target_names: tuple[str, ...]
    matrix: np.ndarray  # (S, T) bool

    @classmethod
    def from_groups(
        cls,
        source_names: Sequence[str],
        target_names: Sequence[str],
        groups: Mapping[str, Sequence[str]],
    ) -> "LabelMapping":
        """`groups` lists source classes by target class. An unlisted class keeps its name."""
        matrix = np.zeros((len(source_names), len(target_names)), bool)
        for target, sources in groups.items():
            columns = get_class_indices([target], target_names)
            matrix[get_class_indices(sources, source_names), columns] = True
        matrix[0, 0] |= not matrix[0].any()  # class 0 is the background under any name
        for row, name in zip(matrix, source_names, strict=True):
            if not row.any() and name in target_names:
                row[target_names.index(name)] = True
        return cls(tuple(source_names), tuple(target_names), matrix)

    def get_unmapped_sources(self) -> list[str]:
        return [self.source_names[index] for index in np.flatnonzero(~self.matrix.any(axis=1))]

    def to_lookup_table(self) -> np.ndarray:
        """(256,) uint8 target labels. A label without exactly one target gets IGNORE_INDEX."""
        table = np.full(256, IGNORE_INDEX, np.uint8)
        sources, targets = np.nonzero(self.matrix & (self.matrix.sum(axis=1, keepdims=True) == 1))
        table[sources] = targets
        return table


def get_class_indices(names: Iterable[str], class_names: Sequence[str]) -> list[int]:
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if name not in class_names:
            raise InputError(f"no class {name!r}; the classes are {', '.join(class_names[1:])}")
    return [class_names.index(name) for name in names]


def get_side(name: str) -> Side | None:
    """The side in a class name such as `left-arm`, `arm_left`, `LeftArm`, `l_arm` or `Arm (L)`."""
    return _split_side(name)[0]


def remove_side(name: str) -> str:
    """`upper-arm` for `left-upper-arm` or `UpperArm.L`. A name without a side is unchanged."""
    return _split_side(name)[1]


def find_mirror_pairs(class_names: Sequence[str]) -> list[tuple[int, int]]:
    """The (left, right) class indices of each part that has both sides."""
    keys = [(get_side(name), remove_side(name).lower()) for name in class_names]
    indices = {key: index for index, key in enumerate(keys)}
    pairs = []
    for (side, part), index in indices.items():
        if side:
            partner = indices.get(("right", part), index)
        elif part.endswith("left"):  # `armleft` and `larm` have a side only if they have a partner
            partner = indices.get((None, part.removesuffix("left") + "right"), index)
        else:
            partner = indices.get((None, re.sub("^l", "r", part)), index)
        if partner != index:
            pairs.append((index, partner))
    return pairs


def check_mirror_pairs(class_names: Sequence[str]) -> None:
    """Raise `InputError` if a class has a side but no partner: a flip would mislabel it."""
    paired = {index for pair in find_mirror_pairs(class_names) for index in pair}
    names = [name for i, name in enumerate(class_names) if get_side(name) and i not in paired]
    if names:
        raise InputError(
            f"no class for the other side of {', '.join(map(repr, names))}, so mirrored training "
            "images would get the wrong side; add the class, or remove the side from the name"
        )


def build_mirror_table(class_names: Sequence[str]) -> np.ndarray:
    """(256,) uint8: each label after a horizontal flip, which swaps left and right."""
    check_mirror_pairs(class_names)
    table = np.arange(256, dtype=np.uint8)
    for left, right in find_mirror_pairs(class_names):
        table[left], table[right] = right, left
    return table


def _split_side(name: str) -> tuple[Side | None, str]:
    words = [word.lower() for word in WORD_PATTERN.findall(name)]
    for index, word in enumerate(words):
        if word in SIDE_WORDS:
            return SIDE_WORDS[word], "-".join(words[:index] + words[index + 1 :])
    return None, name
