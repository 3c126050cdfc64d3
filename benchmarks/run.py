"""Time each feature beside its peer, and print a Markdown table.

usage: python -m benchmarks.run DATA [NAME ...]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.cases import write_cases
from benchmarks.inference import time_cold_start, time_large_image, time_parsing
from benchmarks.metrics import time_metrics
from mhp.core.errors import InputError, exit_on_input_error
from mhp.core.parallel import get_thread_count
from mhp.evaluation.directories import open_split
from mhp.models.devices import resolve_device

BENCHMARKS = {
    "parse": time_parsing,
    "cold_start": time_cold_start,
    "large_image": time_large_image,
    "metrics": time_metrics,
}


def main(data: str, *names: str) -> None:
    if not data or not set(names) <= set(BENCHMARKS):
        raise InputError(f"usage: make benchmark DATA=PATH [ONLY='{' '.join(BENCHMARKS)}']")
    processor = torch.cpu.get_capabilities()["cpu_name"]
    print(f"{processor}, {get_thread_count()} threads, device {resolve_device()}\n")
    print("| What | Size and people | Ours, ms | Peer, ms | Speed-up |\n" + "| --- " * 5 + "|")
    with TemporaryDirectory() as directory:
        write_cases(open_split(Path(data), "val"), Path(directory))
        for name in names or BENCHMARKS:
            BENCHMARKS[name](Path(directory))


if __name__ == "__main__":
    with exit_on_input_error():
        main(*sys.argv[1:])
