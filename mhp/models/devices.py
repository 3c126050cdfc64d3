"""The torch device and the precision in which networks run on it."""

import os
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import torch

from mhp.core.errors import InputError


def resolve_device(name: str = "auto") -> torch.device:
    """`name` is auto, cpu, mps, cuda or cuda:N."""
    if name == "auto":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if count_usable_gpus() else "cpu"
    kind, _, index = name.partition(":")
    if name not in ("cpu", "mps") and (kind != "cuda" or not (index or "0").isdigit()):
        raise InputError(f"device {name!r}: expected auto, cpu, mps, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= count_usable_gpus():
        raise InputError(f"device {name!r}: PyTorch can use {count_usable_gpus()} CUDA devices")
    if kind == "mps" and not torch.backends.mps.is_available():
        raise InputError("device 'mps': PyTorch finds no Apple GPU")
    return torch.device(name)


@cache
def count_usable_gpus() -> int:
    """0 if the driver or the card is too old for this build of torch, which still counts it."""
    with warnings.catch_warnings(action="ignore"):
        if not torch.cuda.is_available():
            return 0
        try:
            torch.ones(1, device=f"cuda:{os.environ.get('LOCAL_RANK', 0)}").add(1).item()
        except RuntimeError:
            return 0
    return torch.cuda.device_count()


def get_compute_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it; emulation would be slower than float32."""
    if os.environ.get("MHP_FLOAT32") == "1" or device.type == "mps":
        return torch.float32
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if is_native else torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def autocast_context(device: torch.device) -> torch.autocast:
    """The context in which every network runs, in training and in inference."""
    dtype = get_compute_dtype(device)
    enabled = dtype != torch.float32
    return torch.autocast(device.type, dtype if enabled else None, enabled)


@contextmanager
def limit_worker_threads() -> Iterator[None]:
    """Limit torch to one core in threads that start inside this context, but not in the caller."""
    thread_count = torch.get_num_threads()
    # A new thread inherits the count of the last `set_num_threads` call in any thread.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(torch.set_num_threads, 1).result()
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
