import numpy as np
from PIL import ImageColor

from mhp.visualization.bar_chart import COLORS, draw_bar_chart


def test_bar_lengths_are_proportional_to_the_counts():
    chart = np.array(draw_bar_chart("", ["a", "$b$"], {"": [40, 10], " ": [0, 20]}))
    lengths = [(chart == ImageColor.getrgb(color)).all(axis=2).sum(axis=1) for color in COLORS[:2]]
    first, second = (sorted(set(rows.tolist()) - {0}) for rows in lengths)
    assert np.allclose(np.divide([*first, *second], first[-1]), [0.25, 1, 0, 0.5], atol=0.01)
