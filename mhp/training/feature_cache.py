"""A frozen backbone's features, computed once for each distinct image and then read from disk."""

import shutil
from pathlib import Path

import torch
from safetensors.torch import load, save
from torch import Tensor

from mhp.core.errors import InputError
from mhp.core.files import compute_hash, write_bytes
from mhp.models.devices import autocast_context, get_compute_dtype
from mhp.models.network import MHParserNetwork, NetworkOutputs
from mhp.training.scratch import compute_weights_hash, find_source_files, get_scratch_directory


class CachedNetwork:
    """Called like `network`. An entry's key is the hash of its pixels, so none is ever stale."""

    def __init__(self, network: MHParserNetwork, device: torch.device) -> None:
        self.network = network
        settings = repr([network.spec.backbone, device.type, get_compute_dtype(device)])
        weights = compute_weights_hash(network.backbone.state_dict().values())
        code = find_source_files("mhp.models.backbones", "mhp.models.network", __name__)
        fingerprint = compute_hash([settings, weights, *code])
        self.directory = get_scratch_directory() / "features" / fingerprint

    def __call__(self, images: Tensor) -> NetworkOutputs:
        features = torch.cat([self._load_features(image) for image in images])
        return self.network(images, features.float().permute(0, 3, 1, 2))

    def check_disk_space(self, image: Tensor, entry_count: int) -> None:
        """Raise `InputError` now if `entry_count` images of this size would fill the disk later."""
        self.directory.mkdir(parents=True, exist_ok=True)
        used = sum(path.stat().st_size for path in self.directory.glob("[!.]*"))
        required = entry_count * self._compute_features(image).nbytes - used
        free = shutil.disk_usage(self.directory).free
        if required > 0.9 * free:
            raise InputError(
                f"the feature cache needs {required / 1e9:.1f} GB and {self.directory} has "
                f"{free / 1e9:.1f} GB free: lower augment.views, or set it to 0 for no cache"
            )

    def _get_path(self, image: Tensor) -> Path:
        key = compute_hash([str(image.shape), image.cpu().numpy().tobytes()])
        return self.directory / f"{key}.safetensors"

    def _load_features(self, image: Tensor) -> Tensor:
        path = self._get_path(image)
        if path.exists():
            return load(path.read_bytes())["features"].to(image.device)
        features = self._compute_features(image)
        write_bytes(path, save({"features": features.cpu()}))
        return features

    @torch.no_grad()
    def _compute_features(self, image: Tensor) -> Tensor:
        """(1, h, w, C). A batch of one makes an entry independent of the batch that needed it."""
        with autocast_context(image.device):
            features = self.network.backbone(self.network.normalize(image[None]))
        return features.permute(0, 2, 3, 1).bfloat16().contiguous()
