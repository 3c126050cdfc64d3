"""Numba compilation, and array operations on (C, H, W) maps."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from mhp.core.geometry import Shape


def compile_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    options: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only install has no cache directory
        return njit(**options)(function)


def argmax_channels(scores: np.ndarray) -> np.ndarray:
    """The argmax over axis 0 as uint8, several times faster than `np.argmax` along that axis."""
    ranks = np.arange(len(scores), 0, -1, dtype=np.uint8).reshape(-1, *[1] * (scores.ndim - 1))
    return len(scores) - ((scores == scores.max(axis=0)).view(np.uint8) * ranks).max(axis=0)


def softmax_channels(logits: np.ndarray) -> np.ndarray:
    values = logits - logits.max(axis=0)
    np.exp(values.clip(min=-60, out=values), out=values)  # the bound avoids slow denormals
    values /= values.sum(axis=0)
    return values


def gather_pixels(maps: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """(C, H, W) maps at (n,) flat pixel indices, as (C, n)."""
    return maps.reshape(len(maps), -1).take(pixels, axis=1)


def sum_by_group(values: np.ndarray, groups: np.ndarray, group_count: int) -> np.ndarray:
    """(C, n) values and (n,) group indices to (group_count, C) sums."""
    return np.stack([np.bincount(groups, row, group_count) for row in values], axis=1)


def resize_maps(maps: np.ndarray, shape: Shape) -> np.ndarray:
    """Bilinear interpolation of (C, h, w) float32 maps, as in `torch.nn.functional.interpolate`."""
    for axis in (2, 1):  # columns first, so that the larger step copies whole rows
        source, target = maps.shape[axis], shape[axis - 1]
        centers = ((np.arange(target) + 0.5) * source / target - 0.5).clip(0, source - 1)
        indices = centers.astype(np.intp)
        steps = np.diff(maps, axis=axis, append=maps.take([-1], axis)).take(indices, axis)
        steps *= (centers - indices).astype(np.float32).reshape(-1, *[1] * (2 - axis))
        maps = maps.take(indices, axis)
        maps += steps
    return maps
