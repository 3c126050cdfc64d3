import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mhp.postprocessing.kernels import argmax_channels, compile_kernel, resize_maps

SHAPES = st.tuples(st.integers(1, 20), st.integers(1, 20))


@pytest.mark.parametrize("channel_count", [1, 7, 255])
def test_argmax_channels_equals_numpy(channel_count, rng):
    scores = rng.integers(0, 50, (channel_count, 9, 11)).astype(np.float32)
    assert np.array_equal(argmax_channels(scores), scores.argmax(axis=0))


@given(SHAPES, SHAPES)
def test_resize_maps_equals_torch(source, target):
    maps = np.random.default_rng(0).normal(size=(2, *source)).astype(np.float32)
    expected = torch.nn.functional.interpolate(torch.tensor(maps)[None], target, mode="bilinear")
    assert np.allclose(resize_maps(maps, target), expected[0].numpy(), atol=1e-4)


def test_kernel_compiles_without_a_cache_directory(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    assert compile_kernel(lambda value: value + 1)(2) == 3
