"""Replace the pixels of regions."""

import math
from collections.abc import Iterable
from typing import Literal

from PIL import Image

from mhp.redaction.regions import Region

Style = Literal["blur", "pixelate", "fill"]

# Both blurring and pixelating keep only the mean colors of a grid with this many cells along a
# region. Unlike a Gaussian blur, that cannot be deconvolved.
CELL_COUNT, MIN_CELL_SIDE = 4, 4


def hide_regions(
    image: Image.Image, regions: Iterable[Region], style: Style, fill_color: str = "black"
) -> Image.Image:
    """A copy of `image`. Where regions overlap, the coarsest is on top."""
    image = image.copy()
    for region in sorted(regions, key=lambda region: region.size):
        left, top = round(region.origin.real), round(region.origin.imag)
        size = region.mask.width * region.stride, region.mask.height * region.stride
        right, bottom = min(left + size[0], image.width), min(top + size[1], image.height)
        box = max(left, 0), max(top, 0), right, bottom
        if box[0] >= right or box[1] >= bottom:
            continue
        mask = region.mask.resize(size).crop(
            (box[0] - left, box[1] - top, right - left, bottom - top)
        )
        if style == "fill":
            image.paste(fill_color, box, mask)
            continue
        cell_side = max(region.size / CELL_COUNT, MIN_CELL_SIDE)
        grid = tuple(math.ceil(side / cell_side - 0.5) or 1 for side in mask.size)
        cells = image.resize((grid[0], grid[1]), Image.Resampling.BOX, box)
        resampling = Image.Resampling.BICUBIC if style == "blur" else Image.Resampling.NEAREST
        image.paste(cells.resize(mask.size, resampling), box, mask)
    return image
