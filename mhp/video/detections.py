"""What the tracker knows of one person in one frame: sampled pixels and color histograms."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from PIL import Image
from scipy import ndimage

from mhp.structures.parsing import Parsing
from mhp.video.motion import to_points

SAMPLE_COUNT = 1500  # in a person's bounding box
# Bin centers in YCbCr. Clothing is mostly unsaturated, so chroma is finer near gray.
LUMA_BINS = (16, 48, 88, 136, 184, 232)
CHROMA_BINS = (72, 100, 116, 128, 140, 156, 184)
BIN_COUNTS = (len(LUMA_BINS), len(CHROMA_BINS), len(CHROMA_BINS))


@dataclass(frozen=True, eq=False)
class Detection:
    person: int
    points: np.ndarray  # (N,) complex; see `mhp.video.motion`
    area: float  # in units of the frame's long side, squared
    histograms: np.ndarray  # (C, B) float32 colors of each class; the whole array sums to 1


def extract_detections(image: Image.Image, parsing: Parsing) -> list[Detection]:
    """One for each person who has a pixel."""
    pixels, shape, detections = np.asarray(image), parsing.persons.shape, []
    for person, window in enumerate(ndimage.find_objects(parsing.persons), 1):
        if window is None:
            continue
        persons = parsing.persons[window]
        stride = math.ceil(math.sqrt(persons.size / SAMPLE_COUNT))
        if not (persons[::stride, ::stride] == person).any():
            stride = 1
        rows, columns = np.nonzero(persons[::stride, ::stride] == person)
        rows, columns = rows * stride + window[0].start, columns * stride + window[1].start
        histograms = _compute_histograms(
            pixels[rows, columns], parsing.parts[rows, columns], len(parsing.class_names)
        )
        area = len(rows) * (stride / max(shape)) ** 2
        detections.append(Detection(person, to_points(rows, columns, shape), area, histograms))
    return detections


def compare_histograms(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(T, D) Bhattacharyya coefficients of (T, C, B) and (D, C, B) histograms, from 0 to 1.

    Only the classes that both show are compared, so a partly hidden person still matches. The
    histogram over all classes counts too, since the network can confuse classes.
    """
    overlap = np.sqrt(first).reshape(len(first), -1) @ np.sqrt(second).reshape(len(second), -1).T
    shared_mass = np.sqrt(first.sum(axis=2)) @ np.sqrt(second.sum(axis=2)).T
    pooled = np.sqrt(first.sum(axis=1)) @ np.sqrt(second.sum(axis=1)).T
    return (overlap + 0.2 * pooled) / (shared_mass + 0.2)


def _compute_histograms(colors: np.ndarray, labels: np.ndarray, class_count: int) -> np.ndarray:
    """Each color is split linearly between its neighboring bins, which tolerates lighting."""
    channels = np.asarray(Image.fromarray(colors[None]).convert("YCbCr"))[0].T
    positions = np.array(
        [
            np.interp(channel, centers, np.linspace(0, len(centers) - 1.001, len(centers)))
            for channel, centers in zip(channels, (LUMA_BINS, *[CHROMA_BINS] * 2), strict=True)
        ]
    )
    histograms = np.zeros((class_count, *BIN_COUNTS), np.float32)
    for offsets in product((0, 1), repeat=3):
        bins = positions.astype(int) + np.array(offsets)[:, None]
        np.add.at(histograms, (labels, *bins), (1 - np.abs(positions - bins)).prod(axis=0))
    return histograms.reshape(class_count, -1) / len(colors)
