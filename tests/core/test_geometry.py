import numpy as np
import pytest
from PIL import Image

from mhp.core.geometry import ImageTransform


def test_transform_crops_and_mirrors_with_a_fill():
    labels = np.arange(12, dtype=np.uint8).reshape(3, 4)
    transform = ImageTransform.from_pixel_box((2, 1, 5, 3), (3, 4), (2, 3), mirrored=True)
    expected = [[99, 7, 6], [99, 11, 10]]
    assert transform.apply_to_labels(labels, 99).tolist() == expected
    assert np.array(transform.apply_to_image(Image.fromarray(labels), (99,))).tolist() == expected


@pytest.mark.parametrize("seed", range(8))
def test_inverse_restores_the_cropped_region(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(1, 256, (20, 30), np.uint8)
    left, top, right, bottom = *rng.integers(-5, 10, 2), *rng.integers(12, 35, 2)
    shape = 3 * (bottom - top), 2 * (right - left)
    transform = ImageTransform.from_pixel_box((left, top, right, bottom), (20, 30), shape, seed % 2)
    rows, columns = np.indices(labels.shape)
    is_inside = (top <= rows) & (rows < bottom) & (left <= columns) & (columns < right)
    restored = transform.invert(labels.shape).apply_to_labels(transform.apply_to_labels(labels))
    assert np.array_equal(restored, labels * is_inside)
