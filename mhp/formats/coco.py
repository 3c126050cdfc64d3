"""Reading COCO JSON: a labeling tool's export, or a detector's results."""

from pathlib import Path
from typing import Annotated, TypeVar

import numpy as np
from pycocotools import mask as coco_mask
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, TypeAdapter, ValidationError

from mhp.core.errors import InputError
from mhp.core.files import read_text
from mhp.core.geometry import Shape

Content = TypeVar("Content")
Coordinate = Annotated[float, Field(gt=-1e6, lt=1e6)]


class JsonObject(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class RunLengths(JsonObject):
    size: tuple[int, int]
    counts: list[NonNegativeInt] | str


class Region(JsonObject):
    """The fields that an annotation and a detection have in common."""

    image_id: str
    category_id: int
    bbox: Annotated[list[Coordinate], Field(max_length=4)] | None = None
    segmentation: RunLengths | list[list[Coordinate]] | None = None

    def decode_mask(self, shape: Shape) -> np.ndarray:
        """(H, W) bool. Raises `ValueError` if a run-length mask does not have `shape`."""
        rle = self.segmentation
        if not isinstance(rle, RunLengths):
            polygons = [points for points in rle or [] if len(points) >= 6]
            if not polygons:
                return np.zeros(shape, bool)
            counts = coco_mask.merge(coco_mask.frPyObjects(polygons, *shape))["counts"].decode()
            rle = RunLengths(size=shape, counts=counts)
        # pycocotools would return uninitialized memory if the runs were too short.
        runs = _decode_counts(rle.counts) if isinstance(rle.counts, str) else rle.counts
        if rle.size != shape or sum(runs) != shape[0] * shape[1]:
            raise ValueError(f"a run-length mask does not fit its {shape[1]}x{shape[0]} image")
        return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(shape[::-1]).T


def read_coco(path: Path, schema: type[Content]) -> Content:
    return parse_json(read_text(path), schema, f"{path}: not the expected COCO JSON")


def parse_json(text: str, schema: type[Content], message: str) -> Content:
    """Raises `InputError` with `message`, followed by the first invalid key and its cause."""
    try:
        return TypeAdapter(schema).validate_json(text)
    except ValidationError as error:
        detail = error.errors()[0]
        location = ".".join(map(str, detail["loc"][:3]))
        raise InputError(": ".join(filter(None, [message, location, detail["msg"]]))) from None


def _decode_counts(text: str) -> list[int]:
    """Signed numbers in 5-bit groups. From the fourth on, each is relative to two runs before."""
    runs: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in text):
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            value -= (code & 16) << (shift - 4)
            runs.append(value + runs[-2] if len(runs) > 2 else value)
            value = shift = 0
    return runs
