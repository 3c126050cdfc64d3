"""Validated configuration. Each package declares its own sections of `params.yaml`."""

from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from mhp.core.errors import InputError
from mhp.core.files import read_text

Value = TypeVar("Value")
Fraction = Annotated[float, Field(ge=0, lt=1)]
Side = Annotated[int, Field(ge=32, le=2048)]

PARAMS_FILE = Path("params.yaml")
_ERROR_MESSAGES = {
    "extra_forbidden": "unknown parameter",
    "missing": "missing",
    "model_type": "expected lines of the form `key: value`",
}


class BaseConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def from_dict(cls, values: Any, source: Path) -> Self:
        return validate_value(cls, values, source)

    @classmethod
    def read_json(cls, path: Path) -> Self:
        return cls.model_validate_json(read_text(path))

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def read_param(key: str, value_type: type[Value], path: Path = PARAMS_FILE) -> Value:
    """The top-level entry `key` of `params.yaml`, validated as `value_type`."""
    params = read_yaml(path)
    if not isinstance(params, dict) or key not in params:
        raise InputError(f"{path}: {key}: missing")
    return validate_value(value_type, params[key], path, key)


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(read_text(path), _UniqueKeyLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None


def validate_value(value_type: type[Value], values: Any, source: Path, *parent_keys: str) -> Value:
    try:
        return TypeAdapter(value_type).validate_python(values)
    except ValidationError as exception:
        errors = exception.errors()
        # A misspelled key is reported as both unknown and missing; the former is the cause.
        error = next((e for e in errors if e["type"] == "extra_forbidden"), errors[0])
        key = ".".join(map(str, (*parent_keys, *error["loc"]))) or "the file"
        cause = _ERROR_MESSAGES.get(error["type"], f"{error['msg']}, not {error['input']!r:.60}")
        raise InputError(f"{source}: {key}: {cause}") from None


class _UniqueKeyLoader(yaml.SafeLoader):
    """Rejects duplicate keys, of which PyYAML silently keeps the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                problem = f"{key.value} is set twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)
