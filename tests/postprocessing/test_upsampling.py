import numpy as np
import pytest
from PIL import Image

from mhp.postprocessing.upsampling import Guide, paint_label_maps, upsample_label_maps


def test_upsampled_disc_is_round():
    def compute_radii(side):
        return np.hypot(*(np.indices((side, side)) + 0.5 - side / 2)) / side

    small = (compute_radii(50) < 0.4).astype(np.uint8)
    parts, persons = upsample_label_maps(small * 2, small * 7, (400, 400))
    assert np.array_equal(parts // 2 * 7, persons)
    nearest_errors = np.kron(small, np.ones((8, 8))) != (compute_radii(400) < 0.4)
    assert ((parts > 0) != (compute_radii(400) < 0.4)).sum() < 0.7 * nearest_errors.sum()


@pytest.mark.parametrize("edge", [197, 203, 212])
def test_guided_outline_moves_to_the_edge_at_full_resolution(edge):
    image = np.zeros((80, 400, 3), np.uint8)
    image[:, :edge] = 200, 30, 30
    labels = np.zeros((10, 50), np.uint8)
    labels[:, :25] = 1  # ends at column 200 of the image
    output = np.zeros((2, 80, 400), np.uint8)
    guide = Guide(np.asarray(Image.fromarray(image).reduce(8)), image, color_sigma=12)
    paint_label_maps(labels, labels, output, (0, 0, 400, 80), guide)
    assert (output == (np.arange(400) < edge)).all()
