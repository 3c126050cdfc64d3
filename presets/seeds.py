"""Run a preset with several seeds, and report the mean and the spread of both tables.

usage: python -m presets.seeds SEED_COUNT PRESET DATA [key=value ...]
"""

import json
import sys
from pathlib import Path

from mhp.core.config import PARAMS_FILE, read_param
from mhp.core.errors import InputError, exit_on_input_error
from mhp.core.files import read_text
from mhp.experiments.reports import Table, write_report
from mhp.experiments.seeds import SPREAD_NOTE, Results, add_differences, summarize_seeds
from mhp.experiments.table1 import METHOD_TITLES, MH_PARSER
from mhp.experiments.table2 import list_rows
from presets.overrides import build_overrides, parse_assignments
from presets.run import EXPERIMENTS, copy_results, create_name, run_experiment
from stages import paths


def write_summary(path: Path, directories: list[Path]) -> None:
    """Each of `directories` has one seed's `params.yaml` and reports."""
    rows = list_rows(read_param("final_run", str, directories[0] / PARAMS_FILE))
    table1: list[Results] = []
    table2: list[Results] = []
    for directory in directories:
        methods = json.loads(read_text(directory / paths.TABLE1_METRICS))["table1"]
        table1.append(add_differences(methods, {m: MH_PARSER for m in methods if m != MH_PARSER}))
        metrics = json.loads(read_text(directory / paths.METRICS))
        results = {row: {"all": values} for row, values in metrics.items()}
        table2.append(add_differences(results, {name: row.baseline for name, row in rows.items()}))
    sections: list[str | Table] = ["# Seeds", SPREAD_NOTE.format(len(directories))]
    if table1[0]:
        sections += ["## Table 1", summarize_seeds(table1, METHOD_TITLES)]
    if table2[0]:
        sections += ["## Table 2", summarize_seeds(table2, {n: r.title for n, r in rows.items()})]
    write_report(path, sections)


def main(seed_count: str = "", preset: str = "", data: str = "", *assignments: str) -> None:
    if not seed_count.isdecimal() or int(seed_count) < 2:
        raise InputError(f"SEEDS={seed_count}: expected a number of seeds, at least 2")
    overrides, explicit = build_overrides(preset, data, assignments), parse_assignments(assignments)
    if {"pretrain.seed", "finetune.seed"} <= explicit.keys():
        raise InputError("SET fixes both pretrain.seed and finetune.seed, so no seed would vary")
    name, directories = create_name(preset), []
    for seed in range(int(seed_count)):
        # The first pair is the default, so an earlier experiment's training is reused.
        seeds = {"pretrain.seed": seed, "finetune.seed": seed + 1}
        seeds = {key: value for key, value in seeds.items() if key not in explicit}
        directories.append(EXPERIMENTS / name / f"seed-{seed}")
        copy_results(run_experiment(f"{name}-seed-{seed}", overrides | seeds), directories[-1])
    path = EXPERIMENTS / name / "seeds.md"
    write_summary(path, directories)
    print(f"\n{read_text(path)}\ntables: {path}")


if __name__ == "__main__":
    with exit_on_input_error():
        main(*sys.argv[1:])
