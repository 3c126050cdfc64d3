"""A model as one safetensors file. `docs/formats.md` describes it."""

import json
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mhp.core.errors import InputError
from mhp.core.files import compute_hash, write_bytes
from mhp.serialization.metadata import ModelMetadata
from mhp.serialization.migrations import migrate_format_1

FORMAT_VERSION = 2
BUNDLED_MODEL = Path(__file__).parent.parent / "weights" / "mhp.safetensors"
BUNDLED_NAMES = ("body", "clothes")  # each is `BUNDLED_MODEL` with the label set of that name
GRAPH_TENSOR = "onnx_graph"
SCALE_SUFFIX = ":scale"


def find_model(model: str | os.PathLike[str]) -> Path:
    """`model` is one of `BUNDLED_NAMES` or the path of a model file."""
    path = BUNDLED_MODEL if model in BUNDLED_NAMES else Path(model)
    if not path.is_file():
        raise InputError(f"{model}: no such model file, and not one of: {', '.join(BUNDLED_NAMES)}")
    return path


@dataclass(frozen=True, eq=False)
class ModelFile:
    metadata: ModelMetadata
    tensors: dict[str, np.ndarray]  # as stored; `get_weights` decodes them

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise InputError(f"{path}: no such model file")
        try:
            with safe_open(path, "np") as file:
                header = json.loads(file.metadata()["mhp"])
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            version, checksum = int(header.pop("format_version")), header.pop("checksum", None)
        except (SafetensorError, ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{path}: damaged, or not an mhp model") from None
        if version > FORMAT_VERSION:
            raise InputError(f"{path}: has format {version}, which needs a newer mhp; upgrade it")
        if checksum != _compute_checksum(header, tensors):
            raise InputError(f"{path}: damaged, since its checksum does not match")
        if version == 1:
            header, tensors = migrate_format_1(header, tensors)
        return cls(ModelMetadata.from_dict(header, path), tensors)

    def write(self, path: Path) -> None:
        header = self.metadata.model_dump(mode="json")
        header |= {"checksum": self.checksum, "format_version": FORMAT_VERSION}
        write_bytes(path, save(self.tensors, {"mhp": json.dumps(header)}))

    @cached_property
    def checksum(self) -> str:
        return _compute_checksum(self.metadata.model_dump(mode="json"), self.tensors)

    @property
    def graph(self) -> bytes | None:
        """The ONNX graph, whose weights are inputs. Only an exported model has one."""
        return self.tensors[GRAPH_TENSOR].tobytes() if GRAPH_TENSOR in self.tensors else None

    def get_weights(self) -> dict[str, np.ndarray]:
        """The network's state, with floating-point and quantized tensors as float32."""
        weights = {}
        for name, tensor in self.tensors.items():
            if name + SCALE_SUFFIX in self.tensors:
                weights[name] = tensor * self.tensors[name + SCALE_SUFFIX]
            elif name != GRAPH_TENSOR and not name.endswith(SCALE_SUFFIX):
                weights[name] = tensor.astype(np.float32) if tensor.dtype.kind == "f" else tensor
        return weights

    def compress(self) -> Self:
        """Store the backbone's linear layers as int8, and the other matrices as float16."""
        tensors = {name: self.tensors[name] for name in self.tensors.keys() & {GRAPH_TENSOR}}
        for name, weight in self.get_weights().items():
            if weight.ndim == 2 and name.endswith(".weight"):
                tensors[name], tensors[name + SCALE_SUFFIX] = quantize_rows(weight)
            else:
                is_matrix = weight.ndim > 1 and weight.dtype.kind == "f"
                tensors[name] = weight.astype(np.float16) if is_matrix else weight
        return replace(self, tensors=tensors)


def quantize_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, K) floats to (N, K) int8 values and (N, 1) scales.

    Without VNNI, an x86 processor adds adjacent uint8 x int8 products in 16 bits, with saturation.
    The scales keep the sum of each such pair of values within 128, so that it cannot saturate.
    """
    pair_sums = np.add.reduceat(matrix, np.arange(0, matrix.shape[1], 2), axis=1)
    limits = np.abs(np.hstack([matrix, pair_sums])).max(axis=1, keepdims=True)
    scales = limits.clip(min=1e-12) / np.float32(127)
    return np.rint(matrix / scales).astype(np.int8), scales


def _compute_checksum(header: dict[str, Any], tensors: dict[str, np.ndarray]) -> str:
    contents = (name.encode() + tensors[name].tobytes() for name in sorted(tensors))
    return compute_hash([json.dumps(header, sort_keys=True), *contents])
