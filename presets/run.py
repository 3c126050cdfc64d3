"""Run a preset as a temporary DVC experiment, then copy out its model and tables.

usage: python -m presets.run PRESET DATA [key=value ...]
"""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from dvc.api import DVCFileSystem

from mhp.core.config import PARAMS_FILE
from mhp.core.errors import InputError, exit_on_input_error
from mhp.core.files import read_text
from presets.overrides import Overrides, build_overrides
from presets.repair_lock import remove_damaged_lock
from stages import paths

EXPERIMENTS = Path("experiments")
SOURCE_DIRECTORIES = ("mhp", "stages", "examples", "presets", "recipes", "detections")


def create_name(preset: str) -> str:
    return f"{preset}-{time.strftime('%Y%m%d-%H%M%S')}"


def run_experiment(name: str, overrides: Overrides, targets: Sequence[str] = ()) -> DVCFileSystem:
    """Run the stages `targets`, or all stages, and return the experiment's files."""
    if _run_git("rev-parse", "--is-shallow-repository").strip() == "true":
        raise InputError(
            "DVC cannot save an experiment in a shallow clone; run git fetch --unshallow"
        )
    remove_damaged_lock()
    # A temporary experiment has only the files that git tracks, and those copied with -C.
    untracked = _run_git(
        "ls-files",
        "-z",
        "--others",
        "--exclude-standard",
        "--directory",
        "--no-empty-directory",
        *SOURCE_DIRECTORIES,
    )
    options = [f"-C{path}" for path in untracked.split("\0") if path]
    # DVC parses each value with Hydra, which accepts JSON's quoting.
    options += [f"-S{k}={json.dumps(v, ensure_ascii=False)}" for k, v in overrides.items()]
    if subprocess.run(
        ["dvc", "exp", "run", "--temp", "--name", name, *options, *targets]
    ).returncode:
        sys.exit(1)
    return DVCFileSystem(".", rev=name)


def copy_results(experiment: DVCFileSystem, output_directory: Path) -> None:
    output_directory.mkdir(parents=True)
    experiment.get(paths.REPORTS.as_posix(), str(output_directory / paths.REPORTS), recursive=True)
    for path in (paths.MODEL, PARAMS_FILE):
        experiment.get_file(path.as_posix(), str(output_directory / path.name))


def _run_git(*arguments: str) -> str:
    result = subprocess.run(["git", *arguments], capture_output=True, text=True)
    if result.returncode:
        raise InputError(f"an experiment needs a git clone: {' '.join(result.stderr.split())}")
    return result.stdout


def main(preset: str = "", data: str = "", *assignments: str) -> None:
    overrides, name = build_overrides(preset, data, assignments), create_name(preset)
    output_directory = EXPERIMENTS / name
    copy_results(run_experiment(name, overrides), output_directory)
    print(f"\n{read_text(output_directory / paths.TABLE2)}")
    print(f"experiment: {name}")
    print(f"model:      {output_directory / paths.MODEL.name}")
    print(f"tables:     {output_directory / paths.REPORTS}")


if __name__ == "__main__":
    with exit_on_input_error():
        main(*sys.argv[1:])
