"""The order of training samples, which depends on the seed alone."""

import math
from typing import NamedTuple

import numpy as np

from mhp.training.config import TrainingConfig
from mhp.training.sources import Source

TUNE_SOURCE = -1


class Sample(NamedTuple):
    """The image and `view` seed all augmentation, so a sample is the same in any batch."""

    source_index: int  # in `TrainingSet.sources`, or TUNE_SOURCE
    record_index: int
    view: int = 0
    crop_size: int | None = None  # None: the whole image without augmentation


class SampleSchedule:
    """Draws sources by weight, and each source's images in shuffled passes.

    An epoch has as many samples as the sources have images. With `view_count`, each image cycles
    through that many views.
    """

    def __init__(self, sources: list[Source], config: TrainingConfig, view_count: int) -> None:
        self.config = config
        image_count = sum(len(source.records) for source in sources)
        self.step_count = math.ceil(config.epochs * image_count / config.batch_size)
        source_indices = np.random.default_rng(config.seed).choice(
            len(sources), self.step_count * config.batch_size, p=get_probabilities(sources)
        )
        self.rows = np.stack([source_indices] * 3, axis=1)  # source, record and view
        for index in np.unique(source_indices):
            is_drawn, size = source_indices == index, len(sources[index].records)
            passes = np.arange(is_drawn.sum()) // size
            orders = [
                np.random.default_rng([config.seed, number]).permutation(size)
                for number in range(passes[-1] + 1)
            ]
            views = config.seed * 100_003 + passes
            self.rows[is_drawn, 1] = np.concatenate(orders)[: len(passes)]
            self.rows[is_drawn, 2] = views % view_count if view_count else views

    def get_batch(self, step: int) -> list[Sample]:
        size, crop_sizes = self.config.batch_size, self.config.crop_sizes
        rows = self.rows[step * size : (step + 1) * size].tolist()
        return [Sample._make([*row, crop_sizes[step % len(crop_sizes)]]) for row in rows]


def get_probabilities(sources: list[Source]) -> np.ndarray:
    weights = np.array([source.weight if source.records else 0 for source in sources])
    return weights / weights.sum()
