"""A parser whose result is known in advance: red, green and blue pixels are three people."""

import numpy as np
from PIL import Image

from mhp.structures.parsing import Parsing
from mhp.structures.probability_map import ProbabilityMap

COLORS = ("red", "lime", "blue")
SCORES = np.array([0.9, 0.8, 0.7])


class ColorParser:
    class_names = ("background", "cap/hat", "torso")
    fingerprint = "colors"

    def __init__(self):
        self.call_count = 0

    def __call__(self, image):
        self.call_count += 1
        pixels = np.array(image, int)
        persons = ((pixels.argmax(axis=2) + 1) * (np.ptp(pixels, axis=2) > 128)).astype(np.uint8)
        parts = (persons > 0).astype(np.uint8)
        parts[20:] *= 2
        maps = tuple(
            ProbabilityMap(
                (0, 0, *image.size),
                np.uint8([150 * ((persons == person) & (parts == c))[::4, ::4] for c in range(3)]),
            )
            for person in range(1, persons.max() + 1)
        )
        return Parsing(parts, persons, SCORES[: len(maps)], self.class_names, None, maps)


def write_image(path, person_count=1, **options):
    """Person n covers rows 10 to 30 and `8 + 2 * n` columns from `20 * n - 15`."""
    image = Image.new("RGB", (64, 40), "gray")
    for person, color in enumerate(COLORS[:person_count], 1):
        image.paste(color, (20 * person - 15, 10, 22 * person - 7, 30))
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path
