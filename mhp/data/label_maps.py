"""A fast path for reading the label maps that data sets and predictions usually have."""

import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from mhp.core.image_io import read_labels
from mhp.core.limits import MAX_PIXELS

PNG_PREFIX = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
# The rest of IHDR after the size: 8 bits deep, gray or palette, and not interlaced.
PLAIN_PNG_FORMATS = (b"\x08\0\0\0\0", b"\x08\x03\0\0\0")


def read_label_map(path: str | Path, orientation: int = 1) -> np.ndarray:
    """Like `read_labels`, but the result may be read-only.

    On a small mask, `Image.open` takes longer than decoding, so the pixel data of a plain PNG goes
    to Pillow's decoder directly. `read_labels` handles all other files, and reports all errors.
    """
    with suppress(OSError, ValueError, struct.error):
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            content = file.read()
        if orientation == 1 and content[:16] == PNG_PREFIX and content[24:29] in PLAIN_PNG_FORMATS:
            width, height = struct.unpack_from(">II", content, 16)
            if 0 < width * height <= MAX_PIXELS:
                image = Image.frombytes("L", (width, height), _join_pixel_data(content), "zip", "L")
                return np.frombuffer(image.tobytes(), np.uint8).reshape(height, width)
    return read_labels(Path(path), orientation)


def _join_pixel_data(png: bytes) -> bytes:
    """The content of the IDAT chunks. Each chunk has a length, a type, content and a checksum."""
    offset, contents, chunk_type = 8, [], b""
    while chunk_type != b"IEND":
        length, chunk_type = struct.unpack_from(">I4s", png, offset)
        if chunk_type == b"IDAT":
            contents.append(png[offset + 8 : offset + 8 + length])
        offset += length + 12
    return b"".join(contents)
