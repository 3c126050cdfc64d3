"""Runs the stages of dvc.yaml in this process, which is much faster than DVC."""

import runpy
import sys
import warnings
from contextlib import chdir
from pathlib import Path

import pytest
import yaml

from benchmarks.scale import expand_stages
from presets.overrides import apply_overrides
from tests.conftest import ROOT
from tests.stages.test_dag import list_outputs

TINY = {
    "input_size": 64,
    "superpixels.count": 100,
    "pretrain.epochs": 1,
    "pretrain.crop": 48,
    "finetune.crop": 48,
    "search.bilateral": [1],
    "search.spatial": [1],
    "dl_search.bandwidth": [1, 2],
    "dl_search.min_share": [0.02],
}


def run_stages(directory, data, overrides, skip=(), until=None):
    """Each stage sees only the sections of params.yaml that it declares."""
    with chdir(ROOT):
        values = apply_overrides(TINY | {"data.root": str(data)} | overrides, Path("test"))
        stages = expand_stages(values["final_run"])
    with chdir(directory), pytest.MonkeyPatch.context() as patch:
        patch.setenv("DVC_ROOT", str(directory))
        for name, stage in stages.items():
            if name in skip:
                continue
            keys = values if stage.get("always_changed") else stage.get("params", [])
            sections = {key.split(".")[0] for key in keys}
            Path("params.yaml").write_text(yaml.safe_dump({key: values[key] for key in sections}))
            argv = stage["cmd"].split()[2:]
            patch.setattr(sys, "argv", argv)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*found in sys.modules")
                runpy.run_module(argv[0], run_name="__main__")
            assert all(Path(path).exists() for path in list_outputs(stage)), name
            if name == until:
                break
