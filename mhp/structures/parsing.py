"""The result type, which prediction, files, metrics and drawing all share."""

import io
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from mhp.core.errors import InputError
from mhp.core.geometry import PixelBox, Shape, get_shape
from mhp.core.image_io import ImageSource, to_rgb_image
from mhp.core.labels import get_class_indices
from mhp.core.limits import check_person_count
from mhp.structures.probability_map import ProbabilityMap
from mhp.structures.selection import PersonFilter, compute_areas


@dataclass(frozen=True, eq=False)
class Parsing:
    """The person and the class of each pixel of an image. People are numbered from 1."""

    parts: np.ndarray  # (H, W) uint8 indices into `class_names`; 0 is the background
    persons: np.ndarray  # (H, W) uint8 person numbers; 0 is nobody
    scores: np.ndarray  # (P,) float64; person n has scores[n - 1]
    class_names: tuple[str, ...]
    track_ids: np.ndarray | None = None  # (P,) int; a person's identity across a video's frames
    probability_maps: tuple[ProbabilityMap, ...] | None = None  # (P,)

    def __post_init__(self) -> None:
        if self.parts.ndim != 2 or self.parts.shape != self.persons.shape:
            raise InputError(f"parts are {self.parts.shape} and persons are {self.persons.shape}")
        if self.parts.dtype != np.uint8 or self.persons.dtype != np.uint8:
            raise InputError("parts and persons must be uint8")
        if self.parts.max() >= len(self.class_names):
            last = len(self.class_names) - 1
            raise InputError(f"label {self.parts.max()} is past the last class, {last}")
        check_person_count(len(self.scores))
        if self.persons.max() > len(self.scores):
            raise InputError(f"person {self.persons.max()} has no score")
        for name in ("track_ids", "probability_maps"):
            if (values := getattr(self, name)) is not None and len(values) != len(self.scores):
                raise InputError(f"{len(values)} {name} for {len(self.scores)} scores")

    @classmethod
    def empty(cls, shape: Shape, class_names: tuple[str, ...]) -> "Parsing":
        return cls(np.zeros(shape, np.uint8), np.zeros(shape, np.uint8), np.zeros(0), class_names)

    @property
    def person_ids(self) -> range:
        return range(1, len(self.scores) + 1)

    @property
    def areas(self) -> np.ndarray:
        """(P,) pixel counts, indexed like `scores`."""
        return compute_areas(self.persons, len(self.scores))

    def mask(self, person: int, classes: Iterable[str] | None = None) -> np.ndarray:
        """(H, W) bool: one person, or only their parts of the named classes."""
        self._check_person(person)
        mask = self.persons == person
        if classes is not None:
            mask[mask] = np.isin(self.parts[mask], get_class_indices(classes, self.class_names))
        return mask

    def probability(self, person: int, classes: Iterable[str] | None = None) -> np.ndarray:
        """(H, W) float32: the probability that a pixel shows `person`, with one of `classes`.

        Without `probability_maps`, as in a stored result, this is the mask.
        """
        if self.probability_maps is None:
            return self.mask(person, classes).astype(np.float32)
        self._check_person(person)
        indices = None if classes is None else get_class_indices(classes, self.class_names)
        height, width = self.parts.shape
        return self.probability_maps[person - 1].interpolate((0, 0, width, height), indices)

    def box(self, person: int, classes: Iterable[str] | None = None) -> PixelBox | None:
        """Left, top, right and bottom, as `Image.crop` takes them; None for an empty mask."""
        return _find_box(self.mask(person, classes))

    def keep(self, person_ids: Iterable[int]) -> "Parsing":
        """Only these people, numbered from 1 in this order. The others become background."""
        person_ids = list(dict.fromkeys(person_ids))
        if person_ids == list(self.person_ids):
            return self
        for person in person_ids:
            self._check_person(person)
        persons = renumber_persons(self.persons, person_ids)
        indices = np.array(person_ids, int) - 1
        return Parsing(
            self.parts * (persons > 0),
            persons,
            self.scores[indices],
            self.class_names,
            None if self.track_ids is None else self.track_ids[indices],
            self.probability_maps and tuple(self.probability_maps[index] for index in indices),
        )

    def select(
        self,
        *,
        min_score: float | None = None,
        min_area: int | None = None,
        point: tuple[float, float] | None = None,
        top: int | None = None,
        largest: int | None = None,
    ) -> "Parsing":
        """Keep people by score, by area in pixels, or at `point` (x, y); then the `top` by score,
        then the `largest` by area. They are numbered from 1 again.
        """
        person_filter = PersonFilter(min_score, min_area, point, top, largest)
        return self.keep(person_filter.find_persons(self.persons, self.scores))

    def cutout(
        self,
        image: ImageSource,
        person: int,
        classes: Iterable[str] | None = None,
        *,
        full_canvas: bool = False,
    ) -> Image.Image | None:
        """An RGBA image with soft alpha, cropped to `box(person, classes)`; None if it is empty."""
        from mhp.structures.matting import extract_foreground  # SciPy is slow to import

        classes = classes if classes is None or isinstance(classes, str) else list(classes)
        image, mask = self._load_image(image), self.mask(person, classes)
        if (box := _find_box(mask)) is None:
            return None
        left, top, right, bottom = (classes and self.box(person)) or box
        get_probability = None
        if self.probability_maps:
            indices = None if classes is None else get_class_indices(classes, self.class_names)
            get_probability = partial(
                self.probability_maps[person - 1].interpolate, class_indices=indices
            )
        person_size = max(right - left, bottom - top)
        cutout = extract_foreground(image, mask, self.persons, box, person_size, get_probability)
        if full_canvas:  # `crop` pads with transparent pixels
            return cutout.crop((-box[0], -box[1], image.width - box[0], image.height - box[1]))
        return cutout

    def plot(self, image: ImageSource | None = None) -> Image.Image:
        """The parts beside the people, with legends, over `image` or a plain background."""
        from mhp.visualization.overlay import draw_overlay

        return draw_overlay(None if image is None else self._load_image(image), self)

    def save(self, directory: str | os.PathLike[str], image_id: str) -> None:
        """Add the label maps and scores to a directory that `mhp evaluate` reads."""
        from mhp.formats.saving import save_parsing

        save_parsing(self, Path(directory), image_id)

    @staticmethod
    def load(directory: str | os.PathLike[str], image_id: str) -> "Parsing":
        """Read a result of `save` or of `mhp parse`. It has no probabilities."""
        from mhp.formats.saving import load_parsing

        return load_parsing(Path(directory), image_id)

    def __repr__(self) -> str:
        height, width = self.parts.shape
        scores = ", ".join(f"{score:.2f}" for score in self.scores)
        return f"<Parsing {width}x{height}, {len(self.class_names)} classes, scores [{scores}]>"

    def _repr_png_(self) -> bytes:
        """The picture that a notebook shows."""
        buffer = io.BytesIO()
        self.plot().save(buffer, "PNG", compress_level=1)
        return buffer.getvalue()

    def _load_image(self, source: ImageSource) -> Image.Image:
        image = to_rgb_image(source)
        if get_shape(image) != self.parts.shape:
            raise InputError(f"the image is {get_shape(image)} and the masks {self.parts.shape}")
        return image

    def _check_person(self, person: int) -> None:
        if person not in self.person_ids:
            raise InputError(f"no person {person}: there are {len(self.scores)}, numbered from 1")


def renumber_persons(persons: np.ndarray, order: Iterable[int]) -> np.ndarray:
    """Number the people in `order` from 1. The others become 0."""
    table = np.zeros(256, np.uint8)
    for new_number, old_number in enumerate(order, 1):
        table[old_number] = new_number
    return np.array(Image.fromarray(persons).point(table.tolist()))


def _find_box(mask: np.ndarray) -> PixelBox | None:
    rows = np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return None
    columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(axis=0))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1
