"""The metrics, beside decoding the same PNGs in one thread."""

from functools import partial
from pathlib import Path

from PIL import Image

from benchmarks.cases import CASES
from benchmarks.stand_in import write_shifted_truth
from benchmarks.timing import measure_seconds, print_comparison
from mhp.evaluation.directories import open_split, summarize_directories


def time_metrics(directory: Path) -> None:
    for case in CASES:
        root = directory / str(case)
        write_shifted_truth(open_split(root, "val"), root / "predictions")
        seconds, peer_seconds = (
            measure_seconds(partial(function, root), case.image_count, repeats=5)
            for function in (_score_predictions, _decode_label_maps)
        )
        print_comparison("Metrics, against decoding their PNGs", case, seconds, peer_seconds)


def _score_predictions(root: Path) -> None:
    [metrics] = summarize_directories(open_split(root, "val"), "val", [root / "predictions"])
    metrics.summarize()


def _decode_label_maps(root: Path) -> None:
    for path in root.rglob("*.png"):
        Image.open(path).load()
