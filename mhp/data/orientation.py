"""Whether the masks of an image with an EXIF orientation match its stored or displayed pixels."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal

from mhp.core.errors import InputError
from mhp.core.image_io import read_header
from mhp.data.layouts import DatasetIndex, ImageRecord

MaskFrame = Literal["displayed", "stored", "ambiguous"]
MAX_SCANNED_BYTES = 2**18


def orient_masks(dataset: DatasetIndex, splits: list[str]) -> list[str]:
    """Set `mask_orientation` in the records of `splits`, and return the ambiguous images.

    An image is ambiguous if its size is the same in both frames. It gets the frame of most of the
    data set's other rotated images, or else the displayed one.
    """

    @cache
    def detect_frame(record: ImageRecord) -> tuple[MaskFrame | None, int]:
        """The masks' frame, which is None for an unrotated image, and the EXIF orientation."""
        if not record.masks or _is_jpeg_without_metadata(dataset.root / record.image):
            return None, 1
        try:
            shape, orientation = read_header(dataset.root / record.image)
            if orientation == 1:
                return None, 1
            mask_shape, _ = read_header(dataset.root / record.masks[0])
        except InputError:
            return None, 1  # reported when the file is decoded
        if orientation < 5 or shape[0] == shape[1]:
            return "ambiguous", orientation
        return "stored" if mask_shape == shape else "displayed", orientation

    ambiguous = [
        record.image
        for split in splits
        for record in dataset.splits[split]
        if detect_frame(record)[0] == "ambiguous"
    ]
    frames_to_rotate = {"stored"}
    if ambiguous:
        frames = [detect_frame(r)[0] for records in dataset.splits.values() for r in records]
        if frames.count("stored") > frames.count("displayed"):
            frames_to_rotate.add("ambiguous")
    for split in splits:
        for index, record in enumerate(dataset.splits[split]):
            frame, orientation = detect_frame(record)
            if frame in frames_to_rotate:
                dataset.splits[split][index] = replace(record, mask_orientation=orientation)
    return ambiguous


def _is_jpeg_without_metadata(path: Path) -> bool:
    """Faster than parsing the header of a small file. EXIF and XMP both need an APP1 marker."""
    with suppress(OSError), path.open("rb", buffering=0) as file:
        content = file.read(MAX_SCANNED_BYTES)
        is_whole_jpeg = content.startswith(b"\xff\xd8") and len(content) < MAX_SCANNED_BYTES
        return is_whole_jpeg and not re.search(b"\xff\xe1", content)
    return False
