import os

import pytest

from mhp.core.errors import InputError
from mhp.experiments.inputs import describe_precision, hash_directory, resolve_architecture
from mhp.serialization.metadata import ModelMetadata
from mhp.serialization.model_file import ModelFile
from tests.fakes import SPEC


def test_hash_directory_follows_links_and_cycles(tmp_path):
    root, disk = tmp_path / "data", tmp_path / "disk"
    for directory in (root, disk):
        directory.mkdir()
    (root / "Training").symlink_to(disk)
    (root / "broken").symlink_to(tmp_path / "absent")
    (disk / "parent").symlink_to(root)
    (disk / "a.png").write_text("1")
    os.utime(disk / "a.png", (0, 0))
    hashes = [hash_directory(root)]
    assert hash_directory(root) == hashes[0]
    for name in ("a.png", "b.png"):
        (disk / name).write_text("2")
        hashes.append(hash_directory(root))
    assert len(set(hashes)) == 3


def test_precision_includes_dtype_and_process_count_but_not_rank(monkeypatch):
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: {"avx512_bf16": True})
    monkeypatch.setattr("mhp.models.devices.count_usable_gpus", lambda: 0)
    monkeypatch.delenv("MHP_FLOAT32", raising=False)
    monkeypatch.setenv("MHP_TORCHRUN", "--nnodes 2 --nproc-per-node=4 --node-rank=1")
    assert describe_precision() == {"dtype": "torch.bfloat16", "processes": ["2", "4"]}
    monkeypatch.setenv("MHP_FLOAT32", "1")
    assert describe_precision()["dtype"] == "torch.float32"


@pytest.fixture
def model_path(tmp_path):
    backbone = SPEC.backbone.replace(name="vit_small_patch14_dinov2")
    network = SPEC.replace(backbone=backbone, width=128, decoder=True)
    ModelFile(ModelMetadata(network=network), {}).write(tmp_path / "start.safetensors")
    return str(tmp_path / "start.safetensors")


def test_resolve_architecture_accepts_aliases_and_defaults(model_path):
    assert resolve_architecture({"trunk": "dinov2_small", "width": 48}, model_path) == {
        "trunk": "dinov2_small",
        "weights": "pretrained",
        "width": 128,
        "embedding_size": 2,
        "decoder": True,
    }


@pytest.mark.parametrize(
    ("key", "value"),
    [("trunk", "resnet50"), ("weights", "hf:a/b"), ("width", 64), ("embedding_size", 4)],
)
def test_resolve_architecture_rejects_values_without_effect(key, value, model_path):
    with pytest.raises(InputError, match=rf"model\.{key} is {value!r}, but start_from"):
        resolve_architecture({key: value}, model_path)
