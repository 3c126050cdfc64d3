"""Labeled PASCAL-Person-Part images, and a disk cache of parsings, for the benchmarks."""

import gzip
import pickle
import random
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from mhp.core.files import compute_hash, write_bytes
from mhp.core.image_io import read_image, read_labels
from mhp.data.layouts import find_dataset
from mhp.structures.parsing import Parsing

HEAD, TORSO = 1, 2


class Sample(NamedTuple):
    image: Image.Image
    parts: np.ndarray  # (H, W) uint8
    persons: np.ndarray  # (H, W) uint8; 255 where the person is unknown


def read_samples(root: Path, split: str, ids: Collection[str] | None = None) -> Iterator[Sample]:
    """In a fixed random order, so that any prefix is a random sample."""
    records = [each for each in find_dataset(root).splits[split] if not ids or each.id in ids]
    random.Random(0).shuffle(records)
    for record in records:
        maps = (read_labels(root / name) for name in record.masks)
        yield Sample(read_image(root / record.image), *maps)


def cache_parsings(
    parse: Callable[[Image.Image], Parsing], directory: Path
) -> Callable[[Image.Image], Parsing]:
    """`directory` holds pickles that this function wrote, for one parser configuration."""

    def parse_with_cache(image: Image.Image) -> Parsing:
        path = directory / f"{compute_hash([image.tobytes()])}.gz"
        if not path.exists():
            write_bytes(path, gzip.compress(pickle.dumps(parse(image)), 1))
        return pickle.loads(gzip.decompress(path.read_bytes()))

    return parse_with_cache
