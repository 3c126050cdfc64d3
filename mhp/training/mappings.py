"""Mapping files, which list the classes of each head that a data set's labels can stand for."""

from pathlib import Path

import numpy as np

from mhp.core.config import BaseConfig, read_yaml
from mhp.core.errors import InputError
from mhp.core.labels import LabelMapping, get_class_indices, get_side, remove_side
from mhp.training.sources import Candidates, Heads

Groups = dict[str, list[str] | str]  # by class of the data set: classes of the head


class MappingFile(BaseConfig):
    """Both sections are keyed by head. A class that is not listed keeps its name."""

    labels: dict[str, Groups] = {}  # noqa: RUF012
    # Hints constrain pseudo-labels. In the loss they only mean background, foreground or either,
    # since a class that many of their sets share would become a shortcut for the network.
    hints: dict[str, Groups] = {}  # noqa: RUF012


def read_mapping(
    path: Path | None, class_names: tuple[str, ...], heads: Heads
) -> tuple[Candidates, Candidates]:
    """The `candidates` and `constraints` of a source. Without a file, it labels the first head.

    The label after the last class stands for any foreground class.
    """
    mapping = MappingFile(labels={next(iter(heads)): {}})
    if path:
        mapping = MappingFile.from_dict(read_yaml(path), path)
    groups_by_head = mapping.hints | mapping.labels
    if unknown := groups_by_head.keys() - heads.keys():
        raise InputError(f"{path}: no head {min(unknown)!r}; the heads are {', '.join(heads)}")
    candidates: Candidates = {}
    constraints: Candidates = {}
    for head, head_names in heads.items():
        foreground = list(range(1, len(head_names)))
        rows = [[0], *[foreground] * (len(class_names) - 1)]
        if head in groups_by_head:
            try:
                matrix = _build_mapping(class_names, head_names, groups_by_head[head]).matrix
            except InputError as error:
                raise InputError(f"{path or 'no mapping file'}: {head}: {error}") from None
            rows = [np.flatnonzero(row).tolist() for row in matrix]
        constraints[head] = [*rows, foreground]
        if head not in mapping.labels:
            rows = [[0] * (0 in row) + foreground * any(row) for row in rows]
        candidates[head] = [*rows, foreground]
    return candidates, constraints


def _build_mapping(
    class_names: tuple[str, ...], head_names: tuple[str, ...], groups: Groups
) -> LabelMapping:
    """A name without a side stands for both, but a class that has a side keeps it."""
    get_class_indices(groups, [*class_names, *map(remove_side, filter(get_side, class_names))])
    inverse: dict[str, list[str]] = {}
    for index, source in enumerate(class_names):
        default = source if source in head_names else remove_side(source)
        targets = groups.get(source, groups.get(remove_side(source), default if index else []))
        for target in [targets] if isinstance(targets, str) else targets:
            matches = [name for name in head_names if target in ("any", name, remove_side(name))]
            if not matches:
                raise InputError(
                    f"the head has no class {target!r}; map {source!r} to `any` or to some of "
                    f"{', '.join(head_names)}"
                )
            same_side = [name for name in matches if get_side(name) in (None, get_side(source))]
            for name in same_side if get_side(source) and same_side else matches:
                inverse.setdefault(name, []).append(source)
    mapping = LabelMapping.from_groups(class_names, head_names, inverse)
    if not mapping.matrix.any(axis=1).all():
        name = class_names[mapping.matrix.any(axis=1).argmin()]
        raise InputError(f"{name!r} has an empty list; expected class names or `any`")
    return mapping
