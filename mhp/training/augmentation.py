"""The device's part of a batch: color, rotation, pasting, and the choice of graph nodes.

All random numbers come with the crops, and only trimming synchronizes with the host.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from mhp.core.limits import IGNORE_INDEX
from mhp.training.dataset import FIRST_HEAD, NEAREST_PERSON, NODES, PERSONS, Crops, TrainingDataset

ROTATION_PROBABILITY = 1 / 3


class Batch(NamedTuple):
    """Maps are on the network's output grid. Graphs hold foreground nodes alone, padded to N."""

    images: Tensor  # (B, H, W, 3) uint8
    candidates: list[Tensor]  # for each head, (B, h, w, C) bool: the classes that a pixel can have
    is_weak: Tensor  # (B, h, w) bool: the label is background, but a bystander can be there
    persons: Tensor  # (B, h, w), numbered from 1; 0 is nobody, and IGNORE_INDEX is unknown
    nearest_person: Tensor  # (B, h, w), as `persons` but without gaps between people
    nodes: Tensor  # (B, h, w), N where the pixel is in no node
    node_instance_ids: Tensor  # (B, N), 0 for padding
    node_noise: Tensor  # (B, N), uniform in [0, 1)


class Augmentation:
    def __init__(self, dataset: TrainingDataset, node_count: int, device: torch.device) -> None:
        self.config, self.node_count, self.device = dataset.config, node_count, device
        tables, is_weak = dataset.build_label_tables()
        self.tables = [torch.tensor(table, device=device) for table in tables]
        self.is_labeled = ~self.tables[0].all(dim=1)
        self.size_multiple = dataset.backbone.size_multiple
        self.is_weak = torch.tensor(is_weak, device=device)
        self.fill_color = torch.tensor(dataset.fill_color, device=device)

    def __call__(self, crops: Crops) -> Batch:
        crops = Crops(*(tensor.to(self.device, non_blocking=True) for tensor in crops))
        images, maps = crops.images, crops.maps
        if self.config.color:
            images = jitter_colors(images, self.config.color * crops.jitter[:, 2:])
        if self.config.rotation:
            is_rotated = crops.jitter[:, 0].abs() < ROTATION_PROBABILITY
            angles = math.radians(self.config.rotation) * crops.jitter[:, 1] * is_rotated
            centered = (images.float() - self.fill_color).permute(0, 3, 1, 2)
            images = rotate_maps(centered, angles, "bilinear").permute(0, 2, 3, 1) + self.fill_color
            maps = rotate_maps(maps.float(), angles, "nearest")
        maps = maps.long()
        if len(crops.paste_indices):
            images, maps = self._paste_people(images.float(), maps, crops.paste_indices)
        if self.config.trim:
            images, maps = self._trim_unlabeled(images, maps)
        if images.is_floating_point():
            images = images.round().to(torch.uint8, memory_format=torch.contiguous_format)
        labels = maps[:, FIRST_HEAD:].unbind(dim=1)
        return Batch(
            images,
            [table[ids] for table, ids in zip(self.tables, labels, strict=True)],
            self.is_weak[labels[0]],
            maps[:, PERSONS],
            maps[:, NEAREST_PERSON],
            *select_nodes(
                maps[:, NODES], crops.node_instance_ids, crops.node_noise, self.node_count
            ),
        )

    def _trim_unlabeled(self, images: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
        """Remove the outer rows and columns of patches in which no pixel has a label."""
        is_labeled = self.is_labeled[maps[:, FIRST_HEAD]]
        patch_size = self.size_multiple * maps.shape[2] // images.shape[1]
        indices = is_labeled.any(dim=0).nonzero() // patch_size
        if not len(indices):
            return images, maps
        spans = list(zip(indices.amin(0).tolist(), (indices.amax(0) + 1).tolist(), strict=True))
        pixels, cells = (
            [slice(factor * start, factor * stop) for start, stop in spans]
            for factor in (self.size_multiple, patch_size)
        )
        return images[:, *pixels].contiguous(), maps[:, :, *cells].contiguous()

    def _paste_people(self, images: Tensor, maps: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
        sizes = [len(images) - len(indices), len(indices)]
        (images, pasted_images), (maps, pasted_maps) = images.split(sizes), maps.split(sizes)
        is_foreground = ~self.tables[0][:, 0][pasted_maps[:, FIRST_HEAD]]
        mask = (is_foreground | (pasted_maps[:, PERSONS] % IGNORE_INDEX > 0))[:, None]
        # A soft outline stops the network from detecting pasted people by their jagged edges.
        alpha = functional.interpolate(mask.float(), images.shape[1:3], mode="bilinear")
        blended = torch.lerp(images[indices], pasted_images, alpha.permute(0, 2, 3, 1))
        return (
            images.index_copy(0, indices, blended),
            maps.index_copy(0, indices, torch.where(mask, pasted_maps, maps[indices])),
        )


def jitter_colors(images: Tensor, jitter: Tensor) -> Tensor:
    """Change the saturation, contrast, brightness and white balance by (B, 6) values in [-1, 1]."""
    saturation, contrast, brightness, gains = jitter[:, None, None].split([1, 1, 1, 3], dim=3)
    images = images.float()
    images = torch.lerp(images, images.mean(dim=3, keepdim=True), 0.6 * saturation)
    gains = (1 + 0.3 * brightness) * (1 + 0.08 * gains)
    return torch.addcmul(-32 * contrast * gains, images, (1 + contrast / 4) * gains).clamp(0, 255)


def rotate_maps(maps: Tensor, angles: Tensor, mode: str) -> Tensor:
    """Rotate square (B, C, H, W) maps about their centers, and fill the corners with zeros."""
    y, x = ((torch.arange(n, device=maps.device) * 2 + 1) / n - 1 for n in maps.shape[2:])
    cos, sin = angles.cos()[:, None, None], angles.sin()[:, None, None]
    grid = torch.stack([cos * x - sin * y[:, None], sin * x + cos * y[:, None]], dim=3)
    return functional.grid_sample(maps, grid, mode, align_corners=False)


def select_nodes(
    nodes: Tensor, instance_ids: Tensor, noise: Tensor, node_count: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Keep a random `node_count` of the visible foreground nodes, in their original order.

    Returns the last three fields of `Batch`.
    """
    instance_ids = functional.pad(instance_ids, (0, node_count))
    priorities, noise = functional.pad(noise, (0, 0, 0, node_count)).unbind(dim=2)
    instance_ids = instance_ids * torch.zeros_like(instance_ids).scatter(1, nodes.flatten(1), 1)
    priorities, indices = ((1 + priorities) * (instance_ids > 0)).topk(node_count)
    # Unused slots point to the last column, which is padding.
    indices = torch.where(priorities > 0, indices, instance_ids.shape[1] - 1).sort().values
    slots = torch.arange(node_count, device=nodes.device).expand_as(indices)
    numbers = torch.full_like(instance_ids, node_count).scatter(1, indices, slots)
    nodes = numbers.gather(1, nodes.flatten(1)).view_as(nodes)
    return nodes, instance_ids.gather(1, indices), noise.gather(1, indices)
