"""Each stage's processor time and peak memory, in a scratch directory and without DVC.

usage: python -m benchmarks.scale all [key=value ...]    every stage
       python -m benchmarks.scale data [key=value ...]   the data stages and the metrics
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from mhp.core.errors import InputError, exit_on_input_error
from mhp.core.files import read_text
from presets.overrides import apply_overrides, parse_assignments

DATA_STAGES = ("scenes", "data", "statistics", "superpixels", "affinity", "stand_in", "metrics")


def expand_stages(final_run: str) -> dict[str, dict[str, Any]]:
    """The stages of `dvc.yaml` with `foreach` expanded, in an order in which they can run."""
    stages: dict[str, dict[str, Any]] = {}
    for name, stage in yaml.safe_load(read_text(Path("dvc.yaml")))["stages"].items():
        for item in stage.get("foreach", [""]):
            template = json.dumps({f"{name}@{item}" if item else name: stage.get("do", stage)})
            stages |= json.loads(
                template.replace("${item}", item).replace("${final_run}", final_run)
            )
    return stages


def main(selection: str = "", *assignments: str) -> None:
    params = apply_overrides(parse_assignments(assignments), Path("the command line"))
    stages = expand_stages(params["final_run"])
    commands = {name: stage["cmd"].split()[1:] for name, stage in stages.items()}
    if selection == "data":
        commands["stand_in"] = ["-m", "benchmarks.stand_in"]
        commands = {name: commands[name] for name in DATA_STAGES}
    elif selection != "all":
        raise InputError("usage: python -m benchmarks.scale all|data [key=value ...]")
    print("| Stage | Processor seconds | Peak MiB |\n| --- | --- | --- |")
    with TemporaryDirectory() as directory:
        Path(directory, "params.yaml").write_text(yaml.safe_dump(params))
        environment = os.environ | {"PYTHONPATH": str(Path.cwd())}
        for name, arguments in commands.items():
            stage = subprocess.Popen(
                [sys.executable, *arguments], cwd=directory, env=environment, stdout=sys.stderr
            )
            _, status, usage = os.wait4(stage.pid, 0)
            if status:
                sys.exit(f"error: {name} failed")
            seconds = usage.ru_utime + usage.ru_stime
            print(f"| `{name}` | {seconds:.1f} | {usage.ru_maxrss / 1024:,.0f} |", flush=True)


if __name__ == "__main__":
    with exit_on_input_error():
        main(*sys.argv[1:])
