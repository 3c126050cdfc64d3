"""The two CRFs of section 4.4."""

import numpy as np

from mhp.postprocessing.crf.energy import Solver, compute_instance_unary
from mhp.postprocessing.grouping import InstanceAssignment
from mhp.postprocessing.pixel_maps import PixelMaps
from mhp.serialization.metadata import KernelWeights


def refine_parts(maps: PixelMaps, solver: Solver, weights: KernelWeights) -> np.ndarray:
    """The standard CRF: (H, W) uint8 part labels."""
    return maps.parts if weights == KernelWeights() else solver.solve(maps.logits, weights)


def refine_instance_map(
    maps: PixelMaps, assignment: InstanceAssignment, solver: Solver, weights: KernelWeights
) -> np.ndarray:
    """The instance CRF of Eq. 14-18: (H, W) uint8 instance ids.

    The parts define the foreground, so where this CRF gives background, the clustering is kept.
    """
    if assignment.count < 2 or weights == KernelWeights():
        return assignment.instance_map
    clustered = assignment.instance_map * assignment.is_clustered
    unary = compute_instance_unary(maps.foreground, clustered, assignment.count)
    refined = solver.solve(unary, weights)
    return np.where(refined > 0, refined, assignment.instance_map)
