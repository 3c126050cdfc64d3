"""Several processes under torchrun: launching them, and sharding work."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NoReturn, TypeVar

import torch
from torch import distributed

from mhp.core.errors import InputError
from mhp.models.devices import count_usable_gpus, resolve_device

Item = TypeVar("Item")


def get_rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def get_world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def shard_items(items: Sequence[Item]) -> list[Item]:
    """Each item goes to exactly one process."""
    return list(items[get_rank() :: get_world_size()])


def gather(shard: list[Item]) -> list[Item]:
    """The inverse of `shard_items`: the results of all processes, in the order of the items."""
    shards: list[Any] = [shard] * get_world_size()
    if get_world_size() > 1:
        distributed.all_gather_object(shards, shard)
    item_count = sum(map(len, shards))
    return [shards[index % len(shards)][index // len(shards)] for index in range(item_count)]


def sum_across_processes(tensors: list[torch.Tensor]) -> None:
    """Replace each tensor with its sum over all processes, in one collective operation."""
    if get_world_size() > 1:
        sums = torch.cat([tensor.flatten() for tensor in tensors])
        distributed.all_reduce(sums)
        for tensor, values in zip(tensors, sums.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(values.view_as(tensor))


@contextmanager
def distributed_context(module: str) -> Iterator[torch.device]:
    """Yield this process's device, first restarting `module` under torchrun if there are several.

    MHP_TORCHRUN holds torchrun's options. They are no parameters: they do not change the result.
    """
    options = os.environ.get("MHP_TORCHRUN", "").split()
    if not options and count_usable_gpus() > 1:
        options = ["--standalone", "--nproc-per-node=gpu"]  # standalone picks a free port
    if options and "RANK" not in os.environ:
        _run_torchrun([*options, "-m", module, *sys.argv[1:]])

    device = resolve_device()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if "RANK" in os.environ:
        # One shard of a large data set can finish long after another.
        backend = "nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=timedelta(hours=2))
    try:
        yield device
    except torch.OutOfMemoryError:
        raise InputError(
            "out of GPU memory: raise accumulation or lower crop (under pretrain and finetune), "
            "or lower model.tuned_blocks or input_size"
        ) from None
    if distributed.is_initialized():
        distributed.destroy_process_group()


def _run_torchrun(arguments: list[str]) -> NoReturn:
    """A process that fails prints its own cause, so torchrun's long report is left out."""
    from torch.distributed.elastic.multiprocessing.api import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.run import parse_args, run

    logging.disable(logging.ERROR)
    try:
        run(parse_args(arguments))
    except ChildFailedError as error:
        process, failure = error.get_first_failure()
        cause = failure.signal_name() if failure.exitcode < 0 else f"status {failure.exitcode}"
        sys.exit(f"error: process {process} ended with {cause}")
    except SignalException as error:
        sys.exit(128 + error.sigval)
    sys.exit()
