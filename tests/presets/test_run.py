"""The commands against DVC itself, with one small stage in place of the pipeline."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from dvc.repo import Repo

from mhp.core.errors import InputError
from presets import run, seeds
from presets.repair_lock import remove_damaged_lock
from tests.conftest import ROOT

REPORT_SCRIPT = """
import json, pathlib, yaml
params = yaml.safe_load(open("params.yaml"))
seed = 10 * params["pretrain"]["seed"] + params["finetune"]["seed"]
files = {
    "metrics.json": {"l2_longer": {"miou": seed}, "gan": {"miou": 3 * seed}},
    "table1.json": {"table1": {"mh_parser": {"top_20": {"pcp_50": seed}}}},
    "table2.md": [path.name for path in pathlib.Path(params["detections"]).iterdir()],
}
pathlib.Path("reports").mkdir(exist_ok=True)
for name, content in files.items():
    pathlib.Path("reports", name).write_text(json.dumps(content))
"""


def run_command(command):
    subprocess.run(command.split(), check=True, capture_output=True)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """`stages/report.py` and `detections/mine.json` are not tracked by git."""
    directory = tmp_path / "repository"
    shutil.copytree(ROOT / "presets", directory / "presets")
    monkeypatch.chdir(directory)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    monkeypatch.delenv("DVC_ROOT")
    for name in (".dvc", "stages", "detections", "work"):
        Path(name).mkdir()
    for name in ("params.yaml", ".gitignore", ".dvc/config", ".dvc/.gitignore"):
        shutil.copy(ROOT / name, name)
    stages = {
        "train": {
            "cmd": f"mkdir -p work && echo x >> {tmp_path}/log && echo x > work/model.safetensors",
            "params": ["lambda"],
            "deps": [".gitignore"],
            "outs": ["work/model.safetensors"],
        },
        "report": {
            "cmd": "python stages/report.py",
            "params": ["pretrain", "finetune"],
            "outs": [{"reports": {"cache": False}}],
        },
    }
    Path("dvc.yaml").write_text(yaml.safe_dump({"stages": stages}))
    for command in ("init", "config user.name t", "config user.email t@example.invalid", "add -A"):
        run_command(f"git {command}")
    run_command("git commit -m first")
    Path("stages/report.py").write_text(REPORT_SCRIPT)
    Path("detections/mine.json").write_text("[]")
    return directory


def test_seeds_use_untracked_files_and_keep_a_fixed_seed(repository):
    seeds.main("2", "cpu", "work", "pretrain.seed=1")
    [directory] = repository.glob("experiments/*")
    assert (directory / "seed-1/model.safetensors").is_file()
    assert "mine.json" in (directory / "seed-0/reports/table2.md").read_text()
    lines = [line.replace(" ", "") for line in (directory / "seeds.md").read_text().splitlines()]
    assert {"|MH-Parser|11.50±0.71|", "|gan-l2_longer|23.00±1.41|"} <= set(lines)


def test_shallow_clone_is_refused_before_training(repository, tmp_path, monkeypatch):
    run_command("git commit --allow-empty -m second")
    run_command(f"git clone --depth 1 {repository.as_uri()} {tmp_path / 'shallow'}")
    monkeypatch.chdir(tmp_path / "shallow")
    with pytest.raises(InputError, match="git fetch --unshallow"):
        run.main("cpu", str(tmp_path))
    assert not (tmp_path / "log").exists()


@pytest.mark.filterwarnings("ignore::DeprecationWarning:dvc")
def test_truncated_lock_recovers_without_retraining(repository, tmp_path):
    run_command("dvc repro train")
    content = Path("dvc.lock").read_bytes()
    remove_damaged_lock()
    assert Path("dvc.lock").read_bytes() == content
    last_hash = content.rindex(b"    md5: ")
    for length in (0, content.index(b"outs:") + 2, last_hash, last_hash + 20):
        Path("dvc.lock").write_bytes(content[:length])
        remove_damaged_lock()
        with Repo() as dvc:
            dvc.reproduce("train")
    assert (tmp_path / "log").read_text() == "x\n"
