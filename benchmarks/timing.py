"""Wall-clock timing, and the table row that compares it with a peer's."""

import subprocess
import timeit
from collections.abc import Callable
from pathlib import Path


def measure_seconds(function: Callable[[], object], item_count: int = 1, repeats: int = 2) -> float:
    """The shortest time for one item."""
    return min(timeit.repeat(function, number=1, repeat=repeats)) / item_count


def run_command(*arguments: str | Path) -> None:
    subprocess.run(arguments, check=True, capture_output=True)


def print_comparison(title: str, case: object, seconds: float, peer_seconds: float) -> None:
    cells = [f"{1000 * value:,.1f}" for value in (seconds, peer_seconds)]
    print(f"| {title} | {case} | {' | '.join(cells)} | {peer_seconds / seconds:.2f} |", flush=True)
