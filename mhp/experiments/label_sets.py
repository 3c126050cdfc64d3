"""The label sets of a model that the pipeline scores and exports."""

from pathlib import Path

from mhp.core.config import read_yaml, validate_value
from mhp.core.errors import InputError
from mhp.serialization.metadata import LabelSet, ModelMetadata, NetworkSpec


def read_label_sets(path: Path | None) -> dict[str, LabelSet]:
    """The YAML file at `path` maps each name to a `LabelSet`."""
    return validate_value(dict[str, LabelSet], read_yaml(path), path) if path else {}


def order_label_sets(
    network: NetworkSpec, declared: dict[str, LabelSet], class_names: tuple[str, ...]
) -> dict[str, LabelSet]:
    """The `declared` label sets and the heads, starting with the one that has `class_names`.

    The first is a model's default, so calibration, the tables and `mhp parse` all use it.
    """
    for name, label_set in declared.items():
        try:
            if label_set.head not in network.heads:
                raise InputError(f"no head {label_set.head!r} in {', '.join(network.heads)}")
            label_set.build_mapping(network)
        except InputError as error:
            raise InputError(f"label_sets: {name}: {error}") from None
    heads = ModelMetadata(network=network).label_sets
    label_sets = declared | {name: head for name, head in heads.items() if name not in declared}
    for name, label_set in label_sets.items():
        if label_set.classes[1:] == class_names[1:]:
            return {name: label_set} | label_sets
    raise InputError(
        f"label_sets: none of {', '.join(label_sets)} has the classes of data.root "
        f"({', '.join(class_names)}); declare a label set with them, in that order"
    )
