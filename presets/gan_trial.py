"""Test the Graph-GAN: choose `lambda` on the tune split, then compare with the control by seed.

usage: python -m presets.gan_trial DATA [key=value ...]
"""

import csv
import json
import sys
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from dvc.api import DVCFileSystem

from mhp.core.errors import exit_on_input_error
from mhp.core.files import read_text
from mhp.data.manifest import read_manifest
from mhp.evaluation.directories import match_directories
from mhp.evaluation.metrics import METRIC_TITLES, compute_selection_metric
from mhp.experiments.reports import Table, write_report
from mhp.experiments.seeds import SPREAD_NOTE, Results, add_differences, summarize_seeds
from mhp.experiments.table1 import compute_subset_metrics, rank_by_overlap, select_subsets
from mhp.experiments.table2 import TRAINING_ROWS
from presets.overrides import build_overrides
from presets.run import EXPERIMENTS, create_name, run_experiment
from stages import paths

PRESET = "gan-trial"
GAN_WEIGHTS = (0.01, 0.1, 1)
SEEDS = (1, 2, 3)
ROWS = ("l2_longer", "gan")
LOGGED_TERMS = {"discriminator_accuracy": "Discriminator accuracy", "affinity": "Eq. 11"}


def read_tune_results(experiment: DVCFileSystem) -> dict[str, float]:
    """The Graph-GAN's metrics on the tune split, and its means over the last half of training."""
    metrics = json.loads(experiment.read_text(paths.tune_metrics("gan").as_posix()))["tune"]["gan"]
    log = experiment.read_text((paths.training("gan") / "losses.csv").as_posix())
    steps = list(csv.DictReader(log.splitlines()))
    return metrics | {k: mean(float(s[k]) for s in steps[len(steps) // 2 :]) for k in LOGGED_TERMS}


def score_rows(experiment: DVCFileSystem) -> Results:
    with TemporaryDirectory() as temporary_directory:
        manifest, *directories = (Path(temporary_directory, name) for name in ("manifest", *ROWS))
        experiment.get_file(paths.MANIFEST.as_posix(), str(manifest))
        for row, directory in zip(ROWS, directories, strict=True):
            experiment.get(paths.predictions(row, "val").as_posix(), str(directory), recursive=True)
        dataset = read_manifest(manifest)
        matches = match_directories(dataset, "val", directories)
    subsets = select_subsets(len(matches[0]), rank_by_overlap(dataset, "val"))
    subsets.pop("top_5", None)  # too few images for a comparison
    results = {
        row: {name: m.summarize() for name, m in compute_subset_metrics(images, subsets).items()}
        for row, images in zip(ROWS, matches, strict=True)
    }
    return add_differences(results, {"gan": "l2_longer"})


def main(data: str = "", *assignments: str) -> None:
    overrides, name = build_overrides(PRESET, data, assignments), create_name(PRESET)
    sweep, seeds = {}, []
    for weight in GAN_WEIGHTS:
        changes = {"lambda": weight, "finetune.seed": SEEDS[0]}
        experiment = run_experiment(f"{name}-lambda-{weight}", overrides | changes, ["tune@gan"])
        sweep[weight] = read_tune_results(experiment)
    best = max(sweep, key=lambda weight: compute_selection_metric(sweep[weight]))
    for seed in SEEDS:
        changes, targets = {"lambda": best, "finetune.seed": seed}, [f"infer@{row}" for row in ROWS]
        seeds.append(
            score_rows(run_experiment(f"{name}-seed-{seed}", overrides | changes, targets))
        )

    sweep_rows = [
        [str(weight), *(f"{results[key]:.2f}" for key in METRIC_TITLES)]
        + [f"{results[key]:.3f}" for key in LOGGED_TERMS]
        for weight, results in sweep.items()
    ]
    path = EXPERIMENTS / name / "trial.md"
    sections: list[str | Table] = [
        "# The Graph-GAN trial",
        "On the tune split, with the first seed.",
        Table(["lambda", *METRIC_TITLES.values(), *LOGGED_TERMS.values()], sweep_rows),
        f"On the validation split, with lambda {best}. {SPREAD_NOTE.format(len(SEEDS))}",
        summarize_seeds(seeds, {row: TRAINING_ROWS[row].title for row in ROWS}),
    ]
    write_report(path, sections)
    print(f"\n{read_text(path)}\ntables: {path}")


if __name__ == "__main__":
    with exit_on_input_error():
        main(*sys.argv[1:])
