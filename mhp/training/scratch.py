"""Directories that outlive a stage but are not its output: checkpoints and cached features.

Each is named by a fingerprint of everything that determines its contents, so none is ever stale.
"""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from torch import Tensor

from mhp.core.files import compute_hash
from mhp.training.distributed import gather, get_rank


def get_scratch_directory() -> Path:
    # Inside a temporary experiment, DVC_ROOT names the repository that started it.
    return Path(os.environ.get("DVC_ROOT", ".")) / ".scratch"


def find_source_files(*prefixes: str) -> list[Path]:
    """The files of the loaded modules whose names start with one of the prefixes."""
    modules = [sys.modules[name] for name in sorted(sys.modules) if name.startswith(prefixes)]
    return [Path(path) for module in modules if (path := getattr(module, "__file__", None))]


def compute_weights_hash(tensors: Iterable[Tensor]) -> str:
    return compute_hash(t.detach().to("cpu", torch.float32).numpy().tobytes() for t in tensors)


@contextmanager
def lock_resume_directory(fingerprint: str) -> Iterator[Path]:
    """A directory that no other running experiment uses. It is deleted if the block succeeds."""
    parent = get_scratch_directory() / "resume"
    parent.mkdir(parents=True, exist_ok=True)
    if get_rank() > 0:
        yield parent / gather([""])[0]
        return
    for index in count():
        directory = parent / f"{fingerprint}-{index}"
        try:
            lock = FileLock(directory.with_suffix(".lock")).acquire(blocking=False)
        except Timeout:
            continue
        with lock:
            yield parent / gather([directory.name])[0]
            shutil.rmtree(directory, ignore_errors=True)
        return
