"""Criteria that choose people in an image."""

import math
from dataclasses import asdict, dataclass

import numpy as np
from PIL import Image

from mhp.core.errors import InputError


@dataclass(frozen=True)
class PersonFilter:
    """The thresholds and `point` apply first, then `top`, then `largest`."""

    min_score: float | None = None
    min_area: int | None = None  # in pixels
    point: tuple[float, float] | None = None  # (x, y): the person at this pixel
    top: int | None = None  # this many people, by score
    largest: int | None = None  # this many people, by area

    def __post_init__(self) -> None:
        for name in ("top", "largest"):
            count = getattr(self, name)
            if count is not None and not (isinstance(count, int | np.integer) and count >= 1):
                raise InputError(f"{name} is {count!r}; expected a positive integer")
        if self.point is not None and not (
            len(self.point) == 2 and all(map(math.isfinite, self.point))
        ):
            raise InputError(f"point is {self.point!r}; expected (x, y)")

    def format_options(self) -> str:
        return repr({name: value for name, value in asdict(self).items() if value is not None})

    def find_persons(self, persons: np.ndarray, scores: np.ndarray) -> list[int]:
        """The numbers of the matching people, in ascending order."""
        numbers = list(range(1, len(scores) + 1))
        areas = compute_areas(persons, len(scores)) if self.min_area or self.largest else scores
        if self.min_score is not None:
            numbers = [number for number in numbers if scores[number - 1] >= self.min_score]
        if self.min_area:
            numbers = [number for number in numbers if areas[number - 1] >= self.min_area]
        if self.point is not None:
            (x, y), (height, width) = self.point, persons.shape
            if not (0 <= x < width and 0 <= y < height):
                raise InputError(f"the point ({x:g}, {y:g}) is outside the {width}x{height} image")
            numbers = [number for number in numbers if number == persons[int(y), int(x)]]
        for values, count in ((scores, self.top), (areas, self.largest)):
            numbers = sorted(numbers, key=lambda number: -values[number - 1])[:count]
        return sorted(numbers)


def compute_areas(persons: np.ndarray, person_count: int) -> np.ndarray:
    """(P,) pixel counts. Unlike `np.bincount`, Pillow makes no 64-bit copy of the map."""
    return np.array(Image.fromarray(persons).histogram()[1 : person_count + 1], np.int64)
