import pytest
import torch
import torchvision
from PIL import Image
from safetensors.torch import save_file

from mhp.core.errors import InputError
from mhp.experiments.baselines.detectors import load_mask_rcnn


def test_mask_rcnn_loads_weights_file(tmp_path):
    """The weights are random, except for a bias that classifies every proposal as a person."""
    torch.manual_seed(0)
    network = torchvision.models.detection.maskrcnn_resnet50_fpn(weights_backbone=None)
    state = {k: v * 0.01 if v.ndim > 1 else v for k, v in network.state_dict().items()}
    state["roi_heads.box_predictor.cls_score.bias"][1] = 10
    save_file(state, tmp_path / "a.safetensors")
    with torch.no_grad():
        entries = load_mask_rcnn(str(tmp_path / "a.safetensors"))(Image.new("RGB", (1600, 20)))
    assert entries and all(entry["score"] > 0.9 for entry in entries)
    assert {tuple(entry["segmentation"]["size"]) for entry in entries} == {(20, 1600)}
    assert 1333 < max(entry["bbox"][0] + entry["bbox"][2] for entry in entries) <= 1600.1

    save_file({"conv1.weight": torch.zeros(1)}, tmp_path / "b.safetensors")
    with pytest.raises(InputError, match=r"b\.safetensors is no maskrcnn"):
        load_mask_rcnn(str(tmp_path / "b.safetensors"))
