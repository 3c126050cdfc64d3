"""Changes to `params.yaml`, from a preset and from `key=value` arguments."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from mhp.core.config import PARAMS_FILE, read_yaml
from mhp.core.errors import InputError
from mhp.experiments.config import Params
from mhp.experiments.inputs import resolve_architecture
from mhp.serialization.model_file import BUNDLED_NAMES

Overrides = dict[str, Any]  # by dotted key

PRESETS = Path("presets")
LABEL_SETS = PRESETS / "label_sets.yaml"  # a value of the parameter `label_sets`, and no preset
PATH_KEYS = (
    *("data.root", "detections", "label_sets", "sources"),
    *("start_from", "model.weights", "teacher.model.weights", "mask_rcnn.weights"),
)


def list_presets() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml") if path != LABEL_SETS)


def read_preset(preset: str) -> Overrides:
    if preset not in list_presets():
        raise InputError(f"PRESET={preset}: expected one of {', '.join(list_presets())}")
    path = PRESETS / f"{preset}.yaml"
    overrides = read_yaml(path) or {}
    if not isinstance(overrides, dict):
        raise InputError(f"{path}: expected lines of the form `key: value`")
    return overrides


def parse_assignments(assignments: Sequence[str]) -> Overrides:
    overrides = {}
    for assignment in assignments:
        try:
            key, value = assignment.split("=", 1)
            overrides[key] = yaml.safe_load(value)
        except (ValueError, yaml.YAMLError):
            raise InputError(f"SET: {assignment}: expected key=value, with a YAML value") from None
    return overrides


def apply_overrides(overrides: Overrides, source: Path) -> dict[str, Any]:
    """The values of `params.yaml` with `overrides`, validated."""
    values = read_yaml(PARAMS_FILE)
    for key, value in overrides.items():
        section, name = _find_section(values, str(key))
        if name not in section:
            raise InputError(f"{source}: {key}: unknown parameter")
        if isinstance(section[name], dict):
            raise InputError(f"{source}: {key}: set one parameter a line, as in {key}.NAME")
        section[name] = value
    Params.from_dict(values, source)
    return values


def build_overrides(preset: str, data: str, assignments: Sequence[str]) -> Overrides:
    """The validated overrides of a temporary experiment, which runs in another directory."""
    overrides, explicit = read_preset(preset), parse_assignments(assignments)
    if not data or not Path(data).expanduser().is_dir():
        raise InputError(f"DATA={data}: no such directory")
    overrides |= {"data.root": data} | explicit
    values = apply_overrides(overrides, Path(f"preset {preset}"))
    for key in PATH_KEYS:
        section, name = _find_section(values, key)
        value = section.get(name)
        is_name = value == "pretrained" or (key == "start_from" and value in BUNDLED_NAMES)
        if value and not is_name and (path := Path(value).expanduser()).exists():
            overrides[key] = section[name] = str(path.resolve())
    if values["start_from"]:
        # The model replaces the architecture of a preset that did not ask for it.
        requested = explicit if "start_from" in explicit else overrides
        model = {
            key: value for key, value in values["model"].items() if f"model.{key}" in requested
        }
        architecture = resolve_architecture(model, values["start_from"])
        overrides |= {f"model.{key}": value for key, value in architecture.items()}
    return overrides


def _find_section(values: Any, key: str) -> tuple[dict[str, Any], str]:
    """The mapping that contains the dotted `key`, or an empty one, and the key's last name."""
    *sections, name = key.split(".")
    for section in sections:
        values = values.get(section) if isinstance(values, dict) else None
    return values if isinstance(values, dict) else {}, name
