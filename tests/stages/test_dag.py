"""dvc.yaml against the stages' imports. `test_pipeline.py` checks their parameters and data."""

import ast
from functools import cache
from pathlib import Path

import pytest
import yaml

from tests.conftest import ROOT

DAG = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
STAGES = {name: stage.get("do", stage) for name, stage in DAG.items()}
IGNORED = [line[1:] for line in (ROOT / ".dvcignore").read_text().split("\n") if line[:1] == "/"]
TRAINING_STAGES = [n for n, stage in STAGES.items() if "work/training/" in str(stage.get("outs"))]


def list_outputs(stage):
    entries = stage.get("outs", []) + stage.get("metrics", [])
    return [entry if isinstance(entry, str) else next(iter(entry)) for entry in entries]


def is_under(path, directories):
    return any(Path(path).is_relative_to(directory) for directory in directories)


def find_module_file(module):
    path = ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return path if path.is_file() else None


@cache
def read_imports(file):
    modules = []
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return set(filter(None, map(find_module_file, modules)))


def find_imported_files(module):
    """The project's files that `module` imports, transitively and also inside functions."""
    files, pending = set(), {find_module_file(module)}
    while pending:
        files |= pending
        pending = set().union(*map(read_imports, pending)) - files
    return {path.relative_to(ROOT).as_posix() for path in files}


def find_upstream_dependencies(name):
    dependencies = set(STAGES[name].get("deps", []))
    for other, stage in STAGES.items():
        if any(is_under(path, list_outputs(stage)) for path in STAGES[name].get("deps", [])):
            dependencies |= find_upstream_dependencies(other)
    return dependencies


@pytest.mark.parametrize("name", [n for n in STAGES if not STAGES[n].get("always_changed")])
def test_stage_dependencies_cover_its_imports(name):
    # A change to stages/paths.py has no effect without the same change to dvc.yaml.
    files = find_imported_files(STAGES[name]["cmd"].split()[2]) - {"stages/paths.py"}
    untracked = [f for f in files if not is_under(f, STAGES[name]["deps"]) or is_under(f, IGNORED)]
    assert untracked == []


@pytest.mark.parametrize("name", TRAINING_STAGES)
def test_training_does_not_depend_on_later_code_or_bundled_weights(name):
    packages = "cli output visualization evaluation postprocessing inference experiments weights"
    paths = [f"mhp/{package}" for package in packages.split()] + ["stages/tables.py"]
    dependencies = find_upstream_dependencies(name)
    assert [path for path in paths if is_under(path, dependencies)] == []
    assert [path for path in dependencies if is_under(path, paths)] == []


@pytest.mark.parametrize("name", TRAINING_STAGES)
def test_training_outputs_enter_the_run_cache(name):
    """DVC leaves a stage out of its run cache if an output has `cache: false` or `persist`."""
    assert all(isinstance(entry, str) for entry in STAGES[name]["outs"])
    assert STAGES[name].keys() <= {"cmd", "params", "deps", "outs"}


def test_dvc_yaml_stays_under_8_kb():
    assert (ROOT / "dvc.yaml").stat().st_size < 8192
