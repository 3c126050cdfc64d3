from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from skimage.color import deltaE_ciede2000, rgb2lab

from mhp.structures.parsing import Parsing
from mhp.visualization.overlay import draw_overlay, get_label_color


def make_stripes(count, shape):
    labels = np.broadcast_to(np.arange(shape[1]) * count // shape[1] + 1, shape).astype(np.uint8)
    class_names = tuple(f"left-upper-arm-{label}" for label in range(count + 1))
    return Parsing(labels, labels, np.ones(count), class_names)


def list_colors(image):
    return {color for _, color in image.getcolors(2**24)}


def test_label_colors_differ_from_each_other_and_from_white():
    colors = rgb2lab(np.array([(255, 255, 255), *map(get_label_color, range(1, 25))]) / 255)
    first, second = np.triu_indices(len(colors), 1)
    assert deltaE_ciede2000(colors[first], colors[second]).min() > 15


@pytest.mark.parametrize(("count", "shape"), [(23, (500, 400)), (23, (1000, 46)), (254, (9, 1270))])
def test_both_legends_show_every_label(count, shape):
    overlay = draw_overlay(None, make_stripes(count, shape))
    for left in (0, overlay.width // 2):
        legend = overlay.crop((left, shape[0], left + overlay.width // 2, overlay.height))
        assert set(map(get_label_color, range(1, count + 1))) <= list_colors(legend)


def test_people_are_colored_by_track_id():
    parsing = replace(make_stripes(2, (400, 400)), track_ids=np.array([300, 1]))
    overlay = draw_overlay(Image.new("RGB", (400, 400)), parsing)
    assert overlay.getpixel((790, 5)) == overlay.getpixel((5, 5)) != overlay.getpixel((405, 5))
