"""Grouping of the foreground into person instances (section 4.3)."""

from dataclasses import dataclass

import numpy as np

from mhp.core.geometry import resize_labels
from mhp.core.limits import check_person_count
from mhp.graph.modes import find_centers
from mhp.postprocessing.clustering import cluster_nodes, compute_affinity, count_from_spectrum
from mhp.postprocessing.kernels import argmax_channels, gather_pixels, sum_by_group
from mhp.postprocessing.pixel_maps import PixelMaps
from mhp.serialization.metadata import GroupingSettings


@dataclass(frozen=True, eq=False)
class Graph:
    superpixels: np.ndarray  # (H, W) node indices, in the working frame
    features: np.ndarray  # (N, C_F), Eq. 7
    is_foreground: np.ndarray  # (N,) bool: the nodes that are clustered
    affinity: np.ndarray  # (n, n), between the foreground nodes


@dataclass(frozen=True, eq=False)
class InstanceAssignment:
    instance_map: np.ndarray  # (H, W) uint8 ids from 1, also on the background; 0 without people
    is_clustered: np.ndarray  # (H, W) bool: the pixels that took part in the clustering
    count: int


def build_graph(maps: PixelMaps, superpixels: np.ndarray) -> Graph:
    """Eq. 6 and 7. Pooling in the frame of `superpixels` gives every node at least one pixel."""
    shape = maps.parts.shape
    pixels = resize_labels(np.arange(maps.parts.size).reshape(shape), superpixels.shape).ravel()
    values = np.vstack([gather_pixels(maps.embedding, pixels), maps.parts.take(pixels) > 0])
    pooled = _average_by_group(values, superpixels.ravel())
    features, is_foreground = pooled[:, :-1], pooled[:, -1] > 0.5
    affinity = compute_affinity(features[is_foreground])
    return Graph(resize_labels(superpixels, shape), features, is_foreground, affinity)


def cluster_instances(
    maps: PixelMaps, graph: Graph, settings: GroupingSettings, count: int | None = None
) -> InstanceAssignment:
    """`count` overrides the estimated number of people."""
    if not graph.is_foreground.any() or count == 0:
        return InstanceAssignment(np.zeros_like(maps.parts), np.zeros_like(maps.parts, bool), 0)
    if count is None and settings.count != "regressed":
        count = count_from_spectrum(graph.affinity, settings.eigenvalue)
    clusters = cluster_nodes(graph.affinity, round(maps.count) if count is None else count)
    centers = _average_by_group(graph.features[graph.is_foreground].T, clusters)
    if settings.by_pixel:
        instance_map = assign_to_centers(maps.embedding, centers)
        return InstanceAssignment(instance_map, maps.parts > 0, len(centers))
    # The few foreground pixels of a background node go to the nearest person.
    node_ids = assign_to_centers(graph.features.T, centers)
    node_ids[graph.is_foreground] = clusters + 1
    is_clustered = graph.is_foreground[graph.superpixels]
    return InstanceAssignment(node_ids[graph.superpixels], is_clustered, len(centers))


def cluster_pixels(maps: PixelMaps) -> InstanceAssignment:
    """Grouping without a graph: each person is a mode of the foreground's embedding."""
    is_foreground = maps.parts > 0
    centers = find_centers(maps.embedding, is_foreground)
    check_person_count(len(centers))
    instance_map = assign_to_centers(maps.embedding, centers)
    return InstanceAssignment(instance_map, is_foreground, len(centers))


def assign_to_centers(features: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """(C_F, ...) features and (P, C_F) centers to (...) uint8 instance ids from 1."""
    if len(centers) == 0:
        return np.zeros(features.shape[1:], np.uint8)
    similarity = centers @ features.reshape(len(features), -1)
    similarity -= np.square(centers).sum(axis=1, keepdims=True) / 2
    return argmax_channels(similarity).reshape(features.shape[1:]) + 1


def _average_by_group(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    sizes = np.bincount(groups)[:, None]
    return (sum_by_group(values, groups, len(sizes)) / sizes.clip(min=1)).astype(np.float32)
