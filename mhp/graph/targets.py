"""The true graph: a superpixel map and an instance id for each node (Eq. 2 and 5)."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from mhp.core.files import write_atomically
from mhp.core.geometry import limit_image_size, limit_shape, resize_labels
from mhp.core.image_io import write_png
from mhp.core.limits import IGNORE_INDEX
from mhp.data.ground_truth import GroundTruth
from mhp.data.layouts import ImageRecord
from mhp.graph.config import SuperpixelConfig
from mhp.graph.superpixels import find_superpixels


def compute_majority_vote(superpixels: np.ndarray, instance_map: np.ndarray) -> np.ndarray:
    """Eq. 5: (N,) uint8, each node's instance id, or 0. Pixels of unknown instance do not vote.

    A tie gives 0, so that the result does not depend on how people are numbered.
    """
    nodes = resize_labels(superpixels, instance_map.shape).astype(np.intp)
    is_known = instance_map != IGNORE_INDEX
    id_count = int(instance_map.max(initial=0, where=is_known)) + 1
    pairs = (nodes * id_count + instance_map)[is_known]
    votes = np.bincount(pairs, minlength=(int(superpixels.max()) + 1) * id_count)
    votes = votes.reshape(-1, id_count)
    is_tied = (votes == votes.max(axis=1, keepdims=True)).sum(axis=1) > 1
    return np.where(is_tied, 0, votes.argmax(axis=1)).astype(np.uint8)


@dataclass(frozen=True)
class Targets:
    """An image's training labels, in the working frame. IGNORE_INDEX marks unknown values."""

    parts: np.ndarray  # (H, W) uint8, or (K, H, W) with a map for each of K heads
    instance_map: np.ndarray  # (H, W) uint8, Eq. 2
    node_instance_ids: np.ndarray  # (N,) uint8, Eq. 5

    @property
    def person_count(self) -> int:
        """People are numbered from 1 to this count."""
        return int(self.instance_map.max(initial=0, where=self.instance_map != IGNORE_INDEX))

    @classmethod
    def from_maps(
        cls, parts: np.ndarray, instance_map: np.ndarray, superpixels: np.ndarray
    ) -> Self:
        return cls(parts, instance_map, compute_majority_vote(superpixels, instance_map))

    @classmethod
    def from_ground_truth(
        cls, truth: GroundTruth, superpixels: np.ndarray, input_size: int
    ) -> Self:
        shape = limit_shape(truth.shape, input_size)
        parts = resize_labels(truth.to_dense(truth.parts), shape)
        instance_map = resize_labels(truth.to_dense(truth.instance_map), shape)
        return cls.from_maps(parts, instance_map, superpixels)

    def mask_bystanders(self) -> Self:
        """Mark the background as unknown, except for the margin that teaches a person's outline."""
        from scipy.ndimage import maximum_filter  # slow to import

        margin = 3 + max(self.instance_map.shape) // 40
        is_person = (self.instance_map > 0) & (self.instance_map != IGNORE_INDEX)
        mask = ~maximum_filter(is_person, 2 * margin + 1) * np.uint8(IGNORE_INDEX)
        return replace(self, parts=self.parts | mask, instance_map=self.instance_map | mask)


@dataclass(frozen=True)
class GraphStore:
    """The files of each image's superpixels and targets."""

    superpixels_directory: Path
    targets_directory: Path

    def get_superpixels_path(self, record: ImageRecord) -> Path:
        return self.superpixels_directory / f"{record.digest}.png"

    def get_targets_path(self, record: ImageRecord) -> Path:
        return self.targets_directory / f"{record.digest}.npz"

    def read_superpixels(self, record: ImageRecord) -> np.ndarray:
        with Image.open(self.get_superpixels_path(record)) as image:
            return np.asarray(image)

    def read_targets(self, record: ImageRecord) -> Targets:
        with np.load(self.get_targets_path(record)) as arrays:
            return Targets(**arrays)

    def create_superpixels(
        self, record: ImageRecord, image: Image.Image, input_size: int, config: SuperpixelConfig
    ) -> np.ndarray:
        superpixels = find_superpixels(limit_image_size(image, input_size), **config.model_dump())
        write_png(self.get_superpixels_path(record), superpixels)
        return superpixels

    def write_targets(self, record: ImageRecord, targets: Targets) -> None:
        with write_atomically(self.get_targets_path(record)) as temporary_path:
            np.savez_compressed(temporary_path, **vars(targets))
