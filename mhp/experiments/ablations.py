"""The single pass of Table 2, and the rows that replace one of its inputs."""

from dataclasses import replace

import numpy as np

from mhp.core.geometry import resize_labels
from mhp.core.limits import IGNORE_INDEX
from mhp.data.ground_truth import GroundTruth
from mhp.graph.targets import compute_majority_vote
from mhp.postprocessing.grouping import Graph, InstanceAssignment, cluster_instances
from mhp.postprocessing.instances import build_instances
from mhp.postprocessing.pixel_maps import MIN_PROBABILITY, PixelMaps
from mhp.postprocessing.post_processor import PostProcessor
from mhp.postprocessing.refinement import refine_instance_map, refine_parts
from mhp.serialization.metadata import KernelWeights
from mhp.structures.parsing import Parsing

ABLATION_ROWS = ("refine_no_pam", "single_pass", "gt_count", "gt_affinity", "gt_parts")


def compute_ablations(
    post_processor: PostProcessor, maps: PixelMaps, truth: GroundTruth
) -> list[Parsing]:
    """One image's result for each of `ABLATION_ROWS`. They share the CRFs' kernels."""
    grouping, weights = post_processor.settings.grouping, post_processor.settings.crf_weights
    solver, graph = post_processor.build_solver(maps), post_processor.build_graph(maps)
    parts = refine_parts(maps, solver, weights.parts)

    def build_parsing(
        assignment: InstanceAssignment,
        kernels: KernelWeights = weights.persons,
        maps: PixelMaps = maps,
        parts: np.ndarray = parts,
    ) -> Parsing:
        instance_map = refine_instance_map(maps, assignment, solver, kernels)
        instances = build_instances(maps, parts, instance_map, grouping.min_part_iou)
        return post_processor.build_parsing(instances, truth.shape)

    assignment = post_processor.assign_instances(maps)
    true_maps = apply_true_parts(maps, truth)
    # `by_pixel` would assign pixels by the predicted embedding, and discard the true edges.
    by_node = grouping.replace(by_pixel=False)
    return [
        build_parsing(assignment, weights.persons.replace(feature=0)),
        build_parsing(assignment),
        build_parsing(cluster_instances(maps, graph, grouping, truth.person_count)),
        build_parsing(cluster_instances(maps, apply_true_affinity(graph, truth), by_node)),
        build_parsing(
            post_processor.assign_instances(true_maps), maps=true_maps, parts=true_maps.parts
        ),
    ]


def compute_node_instance_ids(graph: Graph, truth: GroundTruth) -> np.ndarray:
    """Eq. 5: (N,) the true person of each node, or 0."""
    instance_map = resize_labels(truth.to_dense(truth.instance_map), graph.superpixels.shape)
    return compute_majority_vote(graph.superpixels, instance_map)


def apply_true_affinity(graph: Graph, truth: GroundTruth) -> Graph:
    """Eq. 4's edges, between the nodes that are foreground in both the prediction and `truth`."""
    node_ids = compute_node_instance_ids(graph, truth)
    is_foreground = graph.is_foreground & (node_ids > 0)
    affinity = np.equal.outer(node_ids[is_foreground], node_ids[is_foreground])
    return replace(graph, is_foreground=is_foreground, affinity=affinity.astype(np.float32))


def apply_true_parts(maps: PixelMaps, truth: GroundTruth) -> PixelMaps:
    """Pixels that `truth` ignores keep their predicted logits."""
    parts = resize_labels(truth.to_dense(truth.parts), maps.parts.shape)
    is_true_class = parts == np.arange(len(maps.logits))[:, None, None]
    true_logits = ~is_true_class * np.float32(np.log(MIN_PROBABILITY))
    return replace(maps, logits=np.where(parts == IGNORE_INDEX, maps.logits, true_logits))
