"""Pretrained backbone weights, from the Hugging Face hub or from a file."""

import hashlib
import logging
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from mhp.core.errors import InputError
from mhp.serialization.metadata import HubWeights

HUB_FILE = "model.safetensors"
PINNED_WEIGHTS = [
    HubWeights(repository=f"timm/vit_{size}_patch14_dinov2.lvd142m", revision=revision, sha256=sha)
    for size, revision, sha in [
        (
            "small",
            "4610ca143709d58a633b6397a74412c2c3842454",
            "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
        ),
        (
            "base",
            "4685c99dabffe5affac90bd99dbffd25801ae58d",
            "55cbb5d887b336d430e649c277b85a1429e724871f9d02ac16203235886d8c7b",
        ),
        (
            "large",
            "4741e1cafbf45415e77074bb0cb42dba76c8684a",
            "0424a5d1b515278cba3c6640ccbeaacc41de59d3a93df0dd5e494285eea2b355",
        ),
    ]
]


def find_hub_weights(repository: str) -> HubWeights:
    """The pinned version of `repository` if there is one, or else its main branch."""
    pinned = (weights for weights in PINNED_WEIGHTS if weights.repository == repository)
    return next(pinned, HubWeights(repository=repository))


def download_weights(weights: HubWeights) -> tuple[Path, HubWeights]:
    """The cached file, and `weights` with the revision and the hash of that file."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs every retry
    repository, revision = weights.repository, weights.revision
    try:
        cached = try_to_load_from_cache(repository, HUB_FILE, revision=revision)
        if not isinstance(cached, str):
            cached = hf_hub_download(repository, HUB_FILE, revision=revision)
    except Exception as error:  # the hub propagates the exceptions of its HTTP client
        raise InputError(
            f"cannot download {repository} from huggingface.co ({type(error).__name__}): go online "
            f"once, or copy that model from another machine into {constants.HF_HUB_CACHE}"
        ) from None
    path = Path(cached)
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    if weights.sha256 not in (None, sha256):
        raise InputError(f"{path}: SHA-256 is {sha256}, but the model needs {weights.sha256}")
    return path, weights.replace(revision=path.parent.name, sha256=sha256)


def read_weights(path: Path, parameter: str) -> dict[str, np.ndarray]:
    """`parameter` is the key in `params.yaml` that names `path`."""
    try:
        return load_file(path)
    except (OSError, SafetensorError, TypeError) as error:
        raise InputError(f"{parameter}: {path} is no readable safetensors file: {error}") from None
