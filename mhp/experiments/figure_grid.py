"""A grid of Matplotlib axes, saved as one PNG file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from mhp.core.files import write_atomically


@contextmanager
def create_figure_grid(
    path: Path, rows: int, columns: int, inches: tuple[float, float]
) -> Iterator[np.ndarray]:
    """Yield (rows, columns) axes, each with the width and height in `inches`."""
    # Without mathtext, a name that contains two dollar signs is drawn literally.
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure((columns * inches[0], rows * inches[1]), layout="constrained")
        yield figure.subplots(rows, columns, squeeze=False)
        with write_atomically(path) as temporary_path, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the font lacks some scripts
            figure.savefig(temporary_path, format="png")
