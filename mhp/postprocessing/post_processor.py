"""The steps from the network's outputs to scored person instances."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from mhp.core.geometry import Shape, get_shape
from mhp.graph.superpixels import find_superpixels
from mhp.postprocessing.crf.energy import Pairwise, Solver
from mhp.postprocessing.crf.mean_field import MeanField
from mhp.postprocessing.grouping import (
    Graph,
    InstanceAssignment,
    build_graph,
    cluster_instances,
    cluster_pixels,
)
from mhp.postprocessing.instances import Instances, build_instances
from mhp.postprocessing.kernels import resize_maps, softmax_channels
from mhp.postprocessing.pixel_maps import MIN_PROBABILITY, PixelMaps
from mhp.postprocessing.refinement import refine_instance_map, refine_parts
from mhp.postprocessing.scoring import score_instances
from mhp.postprocessing.upsampling import upsample_label_maps
from mhp.serialization.metadata import InferenceSettings, ModelMetadata
from mhp.structures.dense_outputs import DenseOutputs
from mhp.structures.parsing import Parsing, renumber_persons


@dataclass(frozen=True)
class PostProcessor:
    """Where `labels` is None, a method uses the model's first label set."""

    metadata: ModelMetadata
    solver_type: Callable[[Pairwise], Solver] = MeanField

    @property
    def settings(self) -> InferenceSettings:
        assert self.metadata.inference, "post-processing needs inference settings"
        return self.metadata.inference

    def get_class_names(self, labels: str | None = None) -> tuple[str, ...]:
        return self.metadata.get_label_set(labels).classes

    def compute_probabilities(self, outputs: DenseOutputs, labels: str | None = None) -> np.ndarray:
        """(C, h, w) on the output grid. Classes without a counterpart in `labels` are dropped."""
        network, label_set = self.metadata.network, self.metadata.get_label_set(labels)
        head = softmax_channels(outputs.logits[network.get_channels(label_set.head)])
        merged = np.tensordot(label_set.build_mapping(network).matrix.T.astype(np.float32), head, 1)
        return merged / merged.sum(axis=0)

    def build_maps(
        self, outputs: DenseOutputs, image: Image.Image, labels: str | None = None
    ) -> PixelMaps:
        """`image` is the working image."""
        logits = np.log(self.compute_probabilities(outputs, labels).clip(min=MIN_PROBABILITY**3))
        embedding = outputs.embedding / self.metadata.network.theta
        shape, count = get_shape(image), outputs.count * self.settings.count_scale
        return PixelMaps(image, resize_maps(logits, shape), resize_maps(embedding, shape), count)

    def build_solver(self, maps: PixelMaps) -> Solver:
        return self.solver_type(Pairwise(np.asarray(maps.image), maps.embedding, self.settings.crf))

    def build_graph(self, maps: PixelMaps) -> Graph:
        superpixels = find_superpixels(maps.image, **self.settings.superpixels.model_dump())
        return build_graph(maps, superpixels)

    def assign_instances(self, maps: PixelMaps) -> InstanceAssignment:
        if self.settings.grouping.count == "modes":
            return cluster_pixels(maps)
        return cluster_instances(maps, self.build_graph(maps), self.settings.grouping)

    def find_instances(self, maps: PixelMaps) -> tuple[Instances, np.ndarray]:
        """The instances, and the (H, W) id of the nearest one for every pixel."""
        settings, solver = self.settings, self.build_solver(maps)
        assignment = self.assign_instances(maps)
        instance_map = refine_instance_map(maps, assignment, solver, settings.crf_weights.persons)
        return self.label_instances(maps, instance_map, solver), instance_map

    def label_instances(
        self, maps: PixelMaps, instance_map: np.ndarray, solver: Solver | None = None
    ) -> Instances:
        """Give the people of an (H, W) `instance_map` the refined parts of `maps`."""
        settings = self.settings
        parts = refine_parts(maps, solver or self.build_solver(maps), settings.crf_weights.parts)
        return build_instances(maps, parts, instance_map, settings.grouping.min_part_iou)

    def build_parsing(
        self, instances: Instances, shape: Shape, scores: np.ndarray | None = None
    ) -> Parsing:
        """A single pass's result at the image's `shape`. `scores` override the scorer's."""
        if scores is None:
            scores = score_instances(instances.score_features, self.settings.scorer)
        order = np.argsort(-scores, kind="stable")
        persons = renumber_persons(instances.instance_map, instances.ids[order])
        label_maps = upsample_label_maps(instances.parts, persons, shape)
        return Parsing(*label_maps, scores[order], self.get_class_names())
