import os
import subprocess
import sys

import pytest
import torch

from tests.conftest import ROOT
from tests.training.two_processes import compute_update

LAUNCH = {"MHP_TORCHRUN": "--standalone --nproc-per-node=2", "CUDA_VISIBLE_DEVICES": ""}
FAILING_MODULE = """
import os
from mhp.training.distributed import distributed_context, gather, get_rank
with distributed_context("failing"):
    if get_rank() == 1:
        os.kill(os.getpid(), 9)
    gather([0])
"""


def assert_same_update(actual, expected):
    assert (actual[0] - expected[0]).norm() < 0.002 * expected[0].norm()
    assert actual[1] == pytest.approx(expected[1], rel=1e-3)


@pytest.mark.parametrize("backbone", ["vit", "resnet18"])  # drop-path, and batch normalization
def test_accumulation_gives_the_update_of_one_pass(backbone, training_set, float32):
    updates = [compute_update(training_set, backbone, accumulation) for accumulation in (3, 1)]
    assert_same_update(*updates)


def test_two_processes_give_the_update_of_one(training_set, tmp_path, float32):
    training_set.write(tmp_path)
    command = [sys.executable, "-m", "tests.training.two_processes", tmp_path]
    subprocess.run(command, env=os.environ | LAUNCH, cwd=ROOT, check=True, timeout=200)
    update, gathered = torch.load(tmp_path / "result.pt")
    assert gathered == [0, 1, 2, 3, 4]
    assert_same_update(update, compute_update(training_set, "vit"))


def test_a_killed_process_ends_the_run_with_its_cause(tmp_path):
    (tmp_path / "failing.py").write_text(FAILING_MODULE)
    options = {"env": os.environ | LAUNCH | {"PYTHONPATH": str(ROOT)}, "cwd": tmp_path}
    result = subprocess.run(
        [sys.executable, "-m", "failing"], capture_output=True, text=True, timeout=100, **options
    )
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1] == "error: process 1 ended with SIGKILL"
