"""Detect+Parse's training: the network learns to parse the one person whom a crop frames."""

import numpy as np
from PIL import Image

from mhp.core.geometry import Box, ImageTransform, Shape
from mhp.core.limits import IGNORE_INDEX
from mhp.graph.targets import Targets
from mhp.training.dataset import TrainingDataset

MARGIN = 0.1  # of the box, on each side
JITTER = 0.05  # of the box: about a detector's error


def expand_box(box: Box | np.ndarray) -> Box:
    """The crop for a person's `box`: with a margin, and an aspect ratio of at most 2."""
    start, stop = np.reshape(box, (2, 2))
    center, sides = (start + stop) / 2, np.abs(stop - start).clip(min=2)
    half_sides = sides.clip(min=sides.max() / 2) * (0.5 + MARGIN)
    (left, top), (right, bottom) = center - half_sides, center + half_sides
    return left, top, right, bottom


class PersonCropDataset(TrainingDataset):
    """Crops a random person of each image. Everybody else is background."""

    def draw_transform(
        self, targets: Targets, shape: Shape, long_side: float, rng: np.random.Generator
    ) -> tuple[ImageTransform, Targets]:
        person_ids = np.setdiff1d(targets.instance_map, [0, IGNORE_INDEX])
        if len(person_ids) == 0:
            return super().draw_transform(targets, shape, long_side, rng)
        mask = targets.instance_map == rng.choice(person_ids)
        box = np.array(Image.fromarray(mask).getbbox(), float)
        box += np.tile(box[2:] - box[:2], 2) * rng.normal(0, JITTER, 4)
        mirrored = rng.random() < 0.5
        transform = ImageTransform.from_pixel_box(expand_box(box), mask.shape, shape, mirrored)
        parts = targets.parts * mask
        parts[..., targets.instance_map == IGNORE_INDEX] = IGNORE_INDEX
        node_ids = np.zeros_like(targets.node_instance_ids)
        return transform, Targets(parts, mask.view(np.uint8), node_ids)
