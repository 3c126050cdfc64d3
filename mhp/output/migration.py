"""Migration of a format-1 output directory, which has no record of its files' hashes.

A file counts as unedited if format 1's writer reproduces it. This module describes that writer,
so it must not follow changes to the current one.
"""

import io
import json
import re
import struct
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mhp.core.files import read_lines
from mhp.core.image_io import DECODING_ERRORS, read_labels
from mhp.core.parallel import map_with_progress
from mhp.output.append_log import Record
from mhp.output.managed_files import ManagedFiles

# By subdirectory: the pattern of a file name, which captures the image id, and Pillow's options.
IMAGE_FILES: dict[str, tuple[str, dict[str, Any]]] = {
    "global_seg": (r"(.*)\.png", {"compress_type": zlib.Z_RLE}),
    "global_tag": (r"(.*)\.png", {"compress_type": zlib.Z_RLE}),
    "overlays": (r"(.*)\.jpg", {"quality": 90}),
    "cutouts": (r"(.*)_\d+(?:_parts[\d-]+)?\.png", {"compress_level": 1}),
}
JPEG_HEADER_SIZE = 600  # a lossy file can be compared only by its markers and tables


def adopt_format1_files(files: ManagedFiles, entries: list[Record]) -> None:
    """Adopt the unedited images and coco.json. Every run checks the text files itself."""
    candidates = [
        (path, match[1], options)
        for name, (pattern, options) in IMAGE_FILES.items()
        for path in sorted((files.directory / name).rglob("*"))
        if (match := re.fullmatch(pattern, path.relative_to(files.directory / name).as_posix()))
    ]
    results = map_with_progress(lambda each: _is_unedited(each[0], each[2]), candidates, "migrate")
    for (path, image_id, _), is_unedited in zip(candidates, results, strict=True):
        if is_unedited:
            files.adopt(path, image_id)

    coco_path = files.directory / "coco.json"
    try:
        if coco_path.read_bytes() == _build_coco(files.directory, entries).encode():
            files.adopt(coco_path)
    except DECODING_ERRORS:
        pass  # absent, or without the label maps that could confirm it


def _is_unedited(path: Path, options: dict[str, Any]) -> bool:
    buffer = io.BytesIO()
    try:
        with Image.open(path) as image:
            Image.fromarray(np.asarray(image)).save(buffer, image.format, **options)
        if path.suffix == ".jpg":
            return buffer.getvalue()[:JPEG_HEADER_SIZE] == path.read_bytes()[:JPEG_HEADER_SIZE]
        return _unpack_png(buffer.getvalue()) == _unpack_png(path.read_bytes())
    except DECODING_ERRORS:
        return False


def _unpack_png(content: bytes) -> dict[bytes, bytes]:
    """The data by chunk type, with the filtered rows inflated, since zlib builds differ."""
    chunks: dict[bytes, bytearray] = defaultdict(bytearray)
    offset = 8
    while offset < len(content):
        size, chunk_type = struct.unpack_from(">I4s", content, offset)
        chunks[chunk_type] += content[offset + 8 : offset + 8 + size]
        offset += size + 12
    chunks[b"IDAT"][2:] = zlib.decompress(chunks[b"IDAT"])  # the header names the level
    return {chunk_type: bytes(data) for chunk_type, data in chunks.items()}


def _build_coco(directory: Path, entries: list[Record]) -> str:
    from pycocotools import mask as coco_mask

    class_names = [*read_lines(directory / "classes.txt")[1:], "person"]
    images: list[Record] = []
    annotations: list[Record] = []
    for image_number, entry in enumerate(entries, 1):
        parts, persons = (
            np.asfortranarray(read_labels(directory / name / f"{entry['id']}.png"))
            for name in ("global_seg", "global_tag")
        )
        height, width = parts.shape
        images.append(
            {"id": image_number, "file_name": entry["name"], "width": width, "height": height}
        )
        for person in np.unique(persons[persons > 0]).tolist():
            mask = persons == person
            for category in (len(class_names), *np.unique(parts[mask]).tolist()):
                is_person = category == len(class_names)
                rle = coco_mask.encode(mask if is_person else mask & (parts == category))
                annotations.append(
                    {
                        "id": len(annotations) + 1,
                        "image_id": image_number,
                        "category_id": category,
                        "segmentation": {"size": [height, width], "counts": rle["counts"].decode()},
                        "area": int(coco_mask.area(rle)),
                        "bbox": coco_mask.toBbox(rle).tolist(),
                        "iscrowd": 0,
                        "score": entry["scores"][person - 1],
                        "attributes": {"group_id": person},
                    }
                )
    return json.dumps(
        {
            "info": {"description": "Model-labelled by mhp"},
            "images": images,
            "categories": [{"id": i, "name": name} for i, name in enumerate(class_names, 1)],
            "annotations": annotations,
        }
    )
