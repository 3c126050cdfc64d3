"""The graph's nodes (Eq. 3)."""

import numpy as np
from PIL import Image

from mhp.core.geometry import limit_image_size


def find_superpixels(
    image: Image.Image, count: int, size: int, compactness: float, iterations: int
) -> np.ndarray:
    """(h, w) uint16 node indices, for `image` downscaled to a long side of at most `size`."""
    from skimage.segmentation import slic  # slow to import

    nodes = slic(
        np.asarray(limit_image_size(image, size), np.float32) / 255,
        n_segments=count,
        compactness=compactness,
        max_num_iter=iterations,
        min_size_factor=0.25,  # the default merges away the thin limbs of small people
        start_label=0,
    )
    return nodes.astype(np.uint16)
