"""DL's inference: mean shift on its embedding, with MH-Parser's parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

from mhp.backends.base import Backend, predict_dense_outputs
from mhp.core.geometry import get_shape
from mhp.core.limits import MAX_PERSONS
from mhp.data.ground_truth import GroundTruth
from mhp.data.layouts import DatasetIndex
from mhp.evaluation.metrics import Metrics, compute_selection_metric
from mhp.experiments.calibration import (
    CalibrationSample,
    build_calibration_sample,
    calibrate_scorer,
)
from mhp.experiments.config import DlSearchConfig
from mhp.experiments.runner import InferenceRunner
from mhp.graph.modes import find_modes
from mhp.postprocessing.grouping import assign_to_centers
from mhp.postprocessing.instances import Instances, build_instances
from mhp.postprocessing.kernels import gather_pixels, resize_maps
from mhp.postprocessing.pixel_maps import PixelMaps
from mhp.postprocessing.refinement import refine_parts
from mhp.postprocessing.scoring import score_instances
from mhp.serialization.metadata import ScorerWeights
from mhp.structures.parsing import Parsing

MAX_POINTS = 2000  # pixels sampled to find the centers; every pixel then joins the nearest


class MeanShiftSettings(NamedTuple):
    bandwidth: float
    min_fraction: float  # of the foreground; a smaller cluster is discarded


def cluster_pixels(
    embedding: np.ndarray, parts: np.ndarray, settings: MeanShiftSettings
) -> np.ndarray:
    """(H, W) uint8 instance ids."""
    pixels = np.flatnonzero(parts)
    points = gather_pixels(embedding, pixels[:: 1 + len(pixels) // MAX_POINTS]).T
    centers = find_modes(points, settings.bandwidth, settings.min_fraction * len(points))
    return assign_to_centers(embedding, centers[:MAX_PERSONS])


@dataclass(frozen=True)
class DlParser:
    """DL's instances get the same relabeling and the same kind of score as MH-Parser's."""

    backend: Backend  # DL's network
    runner: InferenceRunner  # MH-Parser

    def parse(
        self, image: Image.Image, settings: MeanShiftSettings, scorer: ScorerWeights
    ) -> Parsing:
        [instances] = self._find_instances(self.runner.predict_maps(image), [settings])
        scores = score_instances(instances.score_features, scorer)
        return self.runner.post_processor.build_parsing(instances, get_shape(image), scores)

    def tune(
        self, dataset: DatasetIndex, config: DlSearchConfig
    ) -> tuple[MeanShiftSettings, ScorerWeights]:
        grid = product(config.bandwidth, config.min_fraction)
        candidates = [MeanShiftSettings(*values) for values in grid]

        def build_samples(maps: PixelMaps, truth: GroundTruth) -> list[CalibrationSample]:
            return [
                build_calibration_sample(self.runner.post_processor, instances, truth)
                for instances in self._find_instances(maps, candidates)
            ]

        images = self.runner.map_tune_split(dataset, build_samples)
        fits = [calibrate_scorer(samples) for samples in zip(*images, strict=True)]
        best = np.argmax([compute_selection_metric(Metrics(m).summarize()) for _, m in fits])
        return candidates[best], fits[best][0]

    def _find_instances(
        self, maps: PixelMaps, candidates: Sequence[MeanShiftSettings]
    ) -> list[Instances]:
        post_processor, settings = self.runner.post_processor, self.runner.post_processor.settings
        parts = refine_parts(maps, post_processor.build_solver(maps), settings.crf_weights.parts)
        outputs, _ = predict_dense_outputs(self.backend, maps.image, settings.input_size)
        maps = replace(maps, embedding=resize_maps(outputs.embedding, parts.shape))
        instance_maps = (cluster_pixels(maps.embedding, parts, c) for c in candidates)
        min_part_iou = settings.grouping.min_part_iou
        return [build_instances(maps, parts, ids, min_part_iou) for ids in instance_maps]
