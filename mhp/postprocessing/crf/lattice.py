"""Gaussian sums on the permutohedral lattice (Adams, Baek and Davis, 2010).

A point in D dimensions lies in a simplex of D + 1 lattice vertices. Values are spread to those
vertices, blurred along the lattice's D + 1 axes, and gathered again.

A vertex is identified by a 64-bit hash that is linear in its coordinates, so the hash of a
neighbor is one addition away. Vertex 0 stands for every vertex that no sample touches.
"""

import numpy as np
from numba import njit

from mhp.postprocessing.kernels import compile_kernel

BLOCK_SIZE = 256  # points whose simplices are found together, as vectors
MULTIPLIERS = np.random.default_rng(0).integers(-(2**63), 2**63, 17) | 1


class Lattice:
    """A point is a float32 row: the indices of its D + 1 vertices, then their weights."""

    def __init__(self, features: np.ndarray) -> None:
        hashes, weights = _find_simplices(features)
        self._hashes, self._table, self.samples = _build_table(hashes, weights)
        self._neighbors = _find_neighbors(
            self._hashes, self._table, _compute_axis_steps(len(hashes))
        )

    def locate(self, features: np.ndarray) -> np.ndarray:
        """The points of further (m, D) features, for use as targets."""
        return _look_up_points(*_find_simplices(features), self._hashes, self._table)

    def sum(self, values: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """(L, n) values at the source points to their (L, m) Gaussian sums at the targets."""
        return _apply_filter(np.ascontiguousarray(values), sources, targets, self._neighbors)


def _compute_axis_steps(corners: int) -> np.ndarray:
    """How the hash changes with one step along each axis."""
    return MULTIPLIERS[:corners].sum() - corners * MULTIPLIERS[:corners]


def _find_simplices(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    corners = features.shape[1] + 1
    rows = np.ascontiguousarray(features.T, np.float32)
    return _embed_points(rows, MULTIPLIERS[:corners], _compute_axis_steps(corners))


@compile_kernel
def _embed_points(
    features: np.ndarray, multipliers: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(D, n) features to the (D + 1, n) hashes and barycentric weights of their vertices."""
    dims, count = features.shape
    corners = dims + 1
    hashes, weights = np.empty((corners, count), np.int64), np.empty((corners, count), np.float32)
    offset = np.empty(
        (corners, BLOCK_SIZE), np.float32
    )  # from the nearest vertex, in lattice units
    nearest, rank = (
        np.empty((corners, BLOCK_SIZE), np.int32),
        np.empty((corners, BLOCK_SIZE), np.int32),
    )
    total, excess = np.empty(BLOCK_SIZE, np.float32), np.empty(BLOCK_SIZE, np.int32)
    ordered, axes = np.empty(corners, np.float32), np.empty(corners, np.int32)
    for start in range(0, count, BLOCK_SIZE):
        size = min(BLOCK_SIZE, count - start)
        # Lift to the plane whose coordinates sum to 0, scaled so that the blur has unit variance.
        total[:] = 0
        for axis in range(dims, 0, -1):
            scale = np.float32(np.sqrt(2 / 3 / (axis * (axis + 1))))
            row = features[axis - 1, start : start + size]
            for k in range(size):
                offset[axis, k] = total[k] - np.float32(axis) * scale * row[k]
                total[k] += scale * row[k]
        excess[:] = 0
        for axis in range(corners):
            for k in range(size):
                lifted = offset[axis, k] if axis else total[k]
                rounded = np.rint(lifted)
                nearest[axis, k], offset[axis, k] = rounded, lifted - rounded
                excess[k] += np.int32(rounded)
        # The order of the offsets names the simplex.
        for axis in range(corners):
            for k in range(size):
                rank[axis, k] = excess[k]
            for other in range(axis):
                for k in range(size):
                    smaller = np.int32(offset[other, k] < offset[axis, k])
                    rank[other, k] += smaller
                    rank[axis, k] += 1 - smaller
        for k in range(size):
            vertex = 0
            for axis in range(corners):
                # Rounding may have left the plane; the furthest coordinates step back onto it.
                shift = (rank[axis, k] < 0) - (rank[axis, k] > dims)
                position = dims - rank[axis, k] - shift * corners
                ordered[position], axes[position] = offset[axis, k] - shift, axis
                vertex += (nearest[axis, k] + shift) * corners * multipliers[axis]
            hashes[0, start + k], weights[0, start + k] = vertex, 1 + ordered[0] - ordered[dims]
            for corner in range(1, corners):
                vertex += steps[axes[corner - 1]]
                hashes[corner, start + k] = vertex
                weights[corner, start + k] = ordered[corner] - ordered[corner - 1]
    return hashes, weights


@njit(inline="always")
def _find_slot(vertex: int, vertex_hashes: np.ndarray, table: np.ndarray) -> int:
    """Open addressing: where the vertex is, or the free slot where it would go."""
    slot = (vertex >> 32) & (len(table) - 1)
    while table[slot] != 0 and vertex_hashes[table[slot]] != vertex:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@compile_kernel
def _build_table(
    hashes: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    corners, count = hashes.shape
    vertex_hashes, vertex_count = np.zeros(hashes.size + 1, np.int64), 1
    table = np.zeros(1 << 14, np.int32)
    points = np.empty((count, 2 * corners), np.float32)
    for point in range(count):
        if 4 * (vertex_count + corners) > len(table):
            table = np.zeros(4 * len(table), np.int32)
            for index in range(1, vertex_count):
                table[_find_slot(vertex_hashes[index], vertex_hashes, table)] = index
        for corner in range(corners):
            slot = _find_slot(hashes[corner, point], vertex_hashes, table)
            if table[slot] == 0:
                table[slot], vertex_hashes[vertex_count] = vertex_count, hashes[corner, point]
                vertex_count += 1
            points[point, corner], points[point, corners + corner] = (
                table[slot],
                weights[corner, point],
            )
    return vertex_hashes[:vertex_count], table, points


@compile_kernel
def _look_up_points(
    hashes: np.ndarray, weights: np.ndarray, vertex_hashes: np.ndarray, table: np.ndarray
) -> np.ndarray:
    corners, count = hashes.shape
    points = np.empty((count, 2 * corners), np.float32)
    for point in range(count):
        for corner in range(corners):
            points[point, corner] = table[_find_slot(hashes[corner, point], vertex_hashes, table)]
            points[point, corners + corner] = weights[corner, point]
    return points


@compile_kernel
def _find_neighbors(vertex_hashes: np.ndarray, table: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """(D + 1, vertices, 2): the next vertex in both directions of each axis."""
    neighbors = np.zeros((len(steps), len(vertex_hashes), 2), np.uint32)
    for axis in range(len(steps)):
        for index in range(1, len(vertex_hashes)):
            successor = table[_find_slot(vertex_hashes[index] + steps[axis], vertex_hashes, table)]
            neighbors[axis, index, 0], neighbors[axis, successor, 1] = successor, index
    return neighbors


@compile_kernel
def _apply_filter(
    values: np.ndarray, sources: np.ndarray, targets: np.ndarray, neighbors: np.ndarray
) -> np.ndarray:
    corners, vertices, _ = neighbors.shape
    sums = np.empty((len(values), len(targets)), np.float32)
    grid, blurred = np.zeros(vertices, np.float32), np.zeros(vertices, np.float32)
    for label in range(len(values)):
        grid[:] = 0
        for point in range(len(sources)):
            value = values[label, point]
            if value > 1e-7:  # most labels are absent from most points
                for corner in range(corners):
                    grid[np.uint32(sources[point, corner])] += (
                        value * sources[point, corners + corner]
                    )
        for axis in range(corners):
            for index in range(1, vertices):
                sides = grid[neighbors[axis, index, 0]] + grid[neighbors[axis, index, 1]]
                blurred[index] = grid[index] + np.float32(0.5) * sides
            grid, blurred = blurred, grid
        for point in range(len(targets)):
            total = np.float32(0)
            for corner in range(corners):
                total += grid[np.uint32(targets[point, corner])] * targets[point, corners + corner]
            sums[label, point] = total
    return sums
