"""The choice of a backend for a model file and a device name."""

import ctypes
import sys
from importlib.util import find_spec

from mhp.backends.base import Backend
from mhp.backends.batching import BatchingBackend
from mhp.core.errors import InputError
from mhp.serialization.model_file import ModelFile


def create_backend(model: ModelFile, device: str = "auto") -> Backend:
    """ONNX Runtime on a CPU, if `model` has a graph; otherwise torch."""
    if device == "auto" and not (_has_torch() and _has_cuda_driver()):
        device = "cpu"  # decided without importing torch, which takes seconds
    if device != "cpu" or model.graph is None:
        require_torch(f"device {device!r}" if model.graph else "a model file without an ONNX graph")
        from mhp.backends.torch_backend import TorchBackend
        from mhp.models.devices import resolve_device
        from mhp.models.network import MHParserNetwork

        torch_device = resolve_device(device)
        if torch_device.type != "cpu" or model.graph is None:
            backend = TorchBackend(MHParserNetwork.from_model_file(model), torch_device)
            return backend if torch_device.type == "cpu" else BatchingBackend(backend)
    from mhp.backends.onnx_backend import OnnxBackend

    return OnnxBackend(model)


def require_torch(purpose: str) -> None:
    if not _has_torch():
        raise InputError(f'{purpose} needs the extra "torch": run pip install ".[torch]"')


def _has_torch() -> bool:
    return bool(find_spec("torch") and find_spec("timm"))


def _has_cuda_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
