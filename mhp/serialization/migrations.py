"""Conversion of model format 1 to format 2. `docs/formats.md` describes both."""

from typing import Any

import numpy as np

from mhp.serialization.hub import find_hub_weights
from mhp.serialization.metadata import DEFAULT_HEAD

_TENSOR_PREFIXES = {
    "trunk.net": "backbone.model",
    "parsing_net": "part_head",
    "affinity_net": "embedding_head",
    "count_net": "count_head",
}


def migrate_format_1(
    header: dict[str, Any], tensors: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    model, inference = header["model"], header["inference"]
    network = {key: model[key] for key in ("width", "decoder", "embedding_size", "theta")} | {
        "backbone": _migrate_backbone(model),
        "heads": {DEFAULT_HEAD: header["classes"]},
        "atrous_rates": (6, 12, 18, 24) if model["trunk"].startswith("resnet") else (1, 2, 4),
    }
    if inference:
        del inference["crf"]["engine"]
        inference["crf"]["bilateral_color"] = inference["crf"].pop("bilateral_colour")
    for old, new in _TENSOR_PREFIXES.items():
        tensors = {name.replace(f"{old}.", f"{new}.", 1): t for name, t in tensors.items()}
    return {"network": network, "inference": inference}, tensors


def _migrate_backbone(model: dict[str, Any]) -> dict[str, Any]:
    name, weights = model["trunk"], model["weights"]
    options: dict[str, int] = {}
    out_indices, stride, repository = (3,), 8, None
    if name.startswith("resnet"):
        options, out_indices, repository = {"output_stride": 8}, (4,), f"timm/{name}.tv_in1k"
    elif name.startswith("dinov2_"):
        name = f"vit_{name.removeprefix('dinov2_')}_patch14_dinov2"
        options, stride, repository = {"dynamic_img_size": True}, 14, f"timm/{name}.lvd142m"
    if weights != "pretrained":
        repository = weights.removeprefix("hf:") if weights.startswith("hf:") else None
    return {
        "name": name,
        "options": options,
        "out_indices": (5, 8, 11) if stride == 14 else out_indices,
        "stride": stride,
        "size_multiple": stride,
        "mean": (124, 116, 104),
        "std": (58.4, 57.1, 57.4),
        "tuned_blocks": model["tuned_blocks"],
        "hub_weights": repository and find_hub_weights(repository),
    }
