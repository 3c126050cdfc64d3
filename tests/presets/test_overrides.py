import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from mhp.core.errors import InputError
from mhp.serialization.model_file import ModelFile, find_model
from presets.overrides import apply_overrides, build_overrides, list_presets, read_preset
from tests.conftest import ROOT

with chdir(ROOT):
    PRESETS = list_presets()


@pytest.fixture(autouse=True)
def _use_copied_parameters(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "presets", tmp_path / "presets")
    shutil.copy(ROOT / "params.yaml", tmp_path)
    (tmp_path / "data").mkdir()
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("preset", PRESETS)
def test_preset_is_valid(preset):
    values = apply_overrides(read_preset(preset) | {"lambda": 0.05}, Path(preset))
    assert values["lambda"] == 0.05
    assert values["second_pass"] == (preset not in ("paper", "gan-trial"))


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("model.trunc=small", r"model\.trunc: unknown parameter"),
        ("model={}", "set one parameter a line"),
        ("start_from", "expected key=value"),
        ("search.spatial=[1", "expected key=value"),
    ],
)
def test_invalid_assignment_is_named(assignment, message):
    with pytest.raises(InputError, match=message):
        build_overrides("cpu", "data", [assignment])


def test_paths_become_absolute_also_where_params_yaml_sets_them(tmp_path):
    (tmp_path / "detections").mkdir()
    (tmp_path / "pretrained").mkdir()
    overrides = build_overrides("cpu", "data", [])
    assert overrides["data.root"] == str(tmp_path / "data")
    assert overrides["detections"] == str(tmp_path / "detections")
    assert "model.weights" not in overrides


def test_start_from_keeps_bundled_name_and_records_its_architecture(tmp_path):
    (tmp_path / "clothes").mkdir()
    network = ModelFile.read(find_model("clothes")).metadata.network
    overrides = build_overrides("paper", "data", ["start_from=clothes"])
    assert overrides["start_from"] == "clothes"
    assert overrides["model.trunk"] == network.backbone.name
    assert overrides["model.width"] == network.width
    with pytest.raises(InputError, match=r"model\.width is 64, but start_from"):
        build_overrides("body", "data", ["start_from=clothes", "model.width=64"])
