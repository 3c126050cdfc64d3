"""Fingerprints of the inputs that DVC cannot track: paths in parameters, links and precision."""

import os
import re
from pathlib import Path
from typing import Any

from mhp.core.errors import InputError
from mhp.core.files import compute_hash
from mhp.models.backbones import resolve_backbone_name
from mhp.models.config import ModelConfig
from mhp.models.devices import get_compute_dtype, resolve_device
from mhp.serialization.model_file import ModelFile, find_model

# The values in `params.yaml` as it is shipped. With `start_from`, they mean "as in that model".
DEFAULT_ARCHITECTURE = {"trunk": "small", "weights": "pretrained", "width": 48, "embedding_size": 8}


def hash_directory(root: Path) -> str:
    """A hash of the names, sizes and timestamps under `root`, through symbolic links.

    The stage `data` hashes the contents, so a changed timestamp alone reruns no later stage.
    """
    entries, visited = [], set()
    for directory, subdirectories, names in os.walk(root, followlinks=True):
        target = Path(directory).resolve()
        entries.append(f"{directory} {target}")
        if target in visited:  # symbolic links can form a cycle
            subdirectories.clear()
            continue
        visited.add(target)
        subdirectories.sort()
        for path in (Path(directory, name) for name in sorted(names)):
            if path.is_file():
                status = path.stat()
                entries.append(f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    return compute_hash(entries)


def hash_weights(value: str, parameter: str) -> str:
    """The hash of a weights file, or `value` itself where it names a download."""
    if value == "pretrained" or value.startswith("hf:"):
        return value
    if not Path(value).is_file():
        raise InputError(f"{parameter}: {value}: no such file")
    return compute_hash([Path(value)])


def hash_initial_weights(config: ModelConfig, start_from: str | None) -> str:
    if start_from is None:
        return hash_weights(config.weights, "model.weights")
    return compute_hash([find_model(start_from)])


def describe_precision() -> dict[str, Any]:
    """What decides the rounding. Only an explicit process count is included, not the GPU count."""
    options = os.environ.get("MHP_TORCHRUN", "")
    return {
        "dtype": str(get_compute_dtype(resolve_device())),
        "processes": re.findall(r"--(?:nnodes|nproc[-_]per[-_]node)[= ]+(\S+)", options),
    }


def resolve_architecture(values: dict[str, Any], start_from: str) -> dict[str, Any]:
    """The entries of the section `model` that `start_from` fixes, with that model's values.

    Raises `InputError` if one of `values` conflicts with them, since it would have no effect.
    """
    network = ModelFile.read(find_model(start_from)).metadata.network
    fixed = {
        "trunk": network.backbone.name,
        "weights": DEFAULT_ARCHITECTURE["weights"],
        "width": network.width,
        "embedding_size": network.embedding_size,
    }
    for key in fixed.keys() & values.keys():
        value = values[key]
        if key == "trunk" and resolve_backbone_name(value).partition(".")[0] == fixed[key]:
            fixed[key] = value  # an alias, such as dinov2_small
        elif value not in (fixed[key], DEFAULT_ARCHITECTURE[key]):
            raise InputError(
                f"model.{key} is {value!r}, but start_from {start_from!r} fixes it; "
                f"set it to {fixed[key]!r}, or start_from to null"
            )
    return fixed | ({"decoder": True} if network.decoder else {})
