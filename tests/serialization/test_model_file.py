import hashlib
import json

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save_file

import mhp
from mhp.core.image_io import read_labels
from mhp.formats.challenge import PredictionDirectory
from mhp.serialization.hub import download_weights
from mhp.serialization.metadata import HubWeights, ModelMetadata
from mhp.serialization.migrations import migrate_format_1
from mhp.serialization.model_file import ModelFile
from tests.conftest import FORMAT_1
from tests.fakes import SETTINGS, SPEC


@pytest.fixture
def model(rng):
    shapes = {"linear.weight": (8, 64), "conv.weight": (4, 4, 3, 3), "norm.weight": (8,)}
    tensors = {name: rng.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    return ModelFile(ModelMetadata(network=SPEC, inference=SETTINGS), tensors)


def test_compressed_round_trip_is_within_the_rounding_error(model, tmp_path):
    model.compress().write(tmp_path / "model.safetensors")
    loaded = ModelFile.read(tmp_path / "model.safetensors")
    assert loaded.metadata == model.metadata
    assert [loaded.tensors[name].itemsize for name in model.tensors] == [1, 2, 4]
    assert loaded.get_weights().keys() == model.tensors.keys()
    for name, weight in loaded.get_weights().items():
        assert np.abs(weight - model.tensors[name]).max() <= np.abs(weight).max() / 127


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda content: content[: len(content) // 2],
        lambda content: content[:-1] + bytes([content[-1] ^ 1]),
        lambda content: content.replace(b"torso", b"torsi"),
        lambda content: b"",
    ],
    ids=["truncated", "one weight", "one class", "empty"],
)
def test_corrupt_model_is_refused(corrupt, model, tmp_path):
    model.write(path := tmp_path / "model.safetensors")
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(mhp.InputError, match=r"model\.safetensors: damaged"):
        ModelFile.read(path)


def test_newer_format_is_refused(tmp_path):
    save_file({}, tmp_path / "newer.safetensors", {"mhp": json.dumps({"format_version": 3})})
    with pytest.raises(mhp.InputError, match="format 3, which needs a newer mhp"):
        ModelFile.read(tmp_path / "newer.safetensors")


def test_format_1_gives_the_released_results(monkeypatch):
    monkeypatch.setenv("MHP_FLOAT32", "1")
    parser = mhp.Parser.load(FORMAT_1 / "model.safetensors", "cpu")
    expected = PredictionDirectory(FORMAT_1 / "output")
    for image_id, scores in expected.read_results().items():
        parsing = parser(FORMAT_1 / "images" / f"{image_id}.jpg")
        for labels, kind in ((parsing.parts, "global_seg"), (parsing.persons, "global_tag")):
            assert np.mean(labels == read_labels(expected.path / kind / f"{image_id}.png")) > 0.999
        assert parsing.scores == pytest.approx(list(scores.values()), abs=2e-3)


@pytest.mark.parametrize(
    ("trunk", "weights", "repository"),
    [
        ("dinov2_small", "pretrained", "timm/vit_small_patch14_dinov2.lvd142m"),
        ("dinov2_base", "own.safetensors", None),
        ("resnet50", "pretrained", "timm/resnet50.tv_in1k"),
        ("resnet18", "hf:timm/resnet18.a1_in1k", "timm/resnet18.a1_in1k"),
        ("small", "pretrained", None),
    ],
)
def test_format_1_backbone_equals_that_of_a_new_model(trunk, weights, repository):
    from mhp.models.backbones import describe_backbone

    model = {"trunk": trunk, "weights": weights, "tuned_blocks": 2, "width": 16, "decoder": False}
    model |= {"embedding_size": 8, "theta": 1}
    header, _ = migrate_format_1({"classes": ["a", "b"], "model": model, "inference": None}, {})
    backbone = ModelMetadata(**header).network.backbone
    assert backbone.replace(hub_weights=None) == describe_backbone(trunk, 2)[0]
    assert getattr(backbone.hub_weights, "repository", None) == repository


def test_hub_weights_are_pinned_by_revision_and_hash(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def publish(revision, content):
        path = tmp_path / "models--owner--name" / "snapshots" / revision / "model.safetensors"
        for file, data in ((path, content), (path.parents[2] / "refs/main", revision.encode())):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)

    with pytest.raises(mhp.InputError, match="go online once"):
        download_weights(HubWeights(repository="owner/name"))
    publish("a" * 40, b"first")
    _, pinned = download_weights(HubWeights(repository="owner/name"))
    assert (pinned.revision, pinned.sha256) == ("a" * 40, hashlib.sha256(b"first").hexdigest())
    publish("b" * 40, b"second")
    assert download_weights(pinned)[0].read_bytes() == b"first"
    publish("a" * 40, b"replaced")
    with pytest.raises(mhp.InputError, match=f"the model needs {pinned.sha256}"):
        download_weights(pinned)
