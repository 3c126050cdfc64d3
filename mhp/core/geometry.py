"""Conversions between coordinate frames.

Files and metrics use the image's frame, with its EXIF rotation applied. Post-processing uses the
working frame, which is the image downscaled to at most the network's input size.
 Shapes are (height, width).
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image

Shape = tuple[int, int]
Box = tuple[float, float, float, float]  # left, top, right, bottom
PixelBox = tuple[int, int, int, int]  # as `Image.crop` takes it


def scale_shape(shape: Shape, long_side: int, multiple: int = 1) -> Shape:
    """`shape` with the given long side, each side rounded to a multiple."""
    height, width = (max(1, round(side * long_side / max(shape) / multiple)) for side in shape)
    return height * multiple, width * multiple


def limit_shape(shape: Shape, long_side: int) -> Shape:
    return scale_shape(shape, min(long_side, max(shape)))


def get_shape(image: Image.Image) -> Shape:
    return image.height, image.width


def resize_image(image: Image.Image, shape: Shape) -> Image.Image:
    return image.resize(shape[::-1], Image.Resampling.BILINEAR, reducing_gap=2)


def limit_image_size(image: Image.Image, long_side: int) -> Image.Image:
    return resize_image(image, limit_shape(get_shape(image), long_side))


def compute_nearest_indices(source: int, target: int) -> np.ndarray:
    """For each of `target` pixels along a side, the one of `source` pixels under its center."""
    return (2 * np.arange(target) + 1) * source // (2 * target)


def resize_labels(labels: np.ndarray, shape: Shape) -> np.ndarray:
    rows, columns = map(compute_nearest_indices, labels.shape, shape)
    return labels.take(rows, axis=0).take(columns, axis=1)


@dataclass(frozen=True)
class ImageTransform:
    """A crop, a resize and an optional horizontal flip.

    The crop is in fractions of the source's sides, so it applies to an image and to its label maps
    at any resolution. It may extend past the source.
    """

    box: Box
    shape: Shape  # of the output
    mirrored: bool = False

    @classmethod
    def from_pixel_box(
        cls, box: Box, source_shape: Shape, shape: Shape, mirrored: bool = False
    ) -> "ImageTransform":
        (left, top, right, bottom), (height, width) = box, source_shape
        return cls((left / width, top / height, right / width, bottom / height), shape, mirrored)

    def invert(self, source_shape: Shape) -> "ImageTransform":
        """The transform from the output back to a source of `source_shape`."""
        left, top, right, bottom = self.box
        width, height = right - left, bottom - top
        start = (right - 1 if self.mirrored else -left) / width
        box = start, -top / height, start + 1 / width, (1 - top) / height
        return ImageTransform(box, source_shape, self.mirrored)

    def apply_to_image(self, image: Image.Image, fill: tuple[int, ...] = (0, 0, 0)) -> Image.Image:
        origin, size = np.array(self.box[:2]), np.array(self.shape[::-1])
        scale = size / (self.box[2:] - origin)
        start, stop = (
            ((edge - origin) * scale).round().clip(0, size).astype(int) for edge in (0, 1)
        )
        output = Image.new(image.mode, tuple(size.tolist()), fill)
        if (stop > start).all():
            box = (origin + np.array([start, stop]) / scale).clip(0, 1) * image.size
            inside = image.resize(
                (stop - start).tolist(), Image.Resampling.BILINEAR, tuple(box.flat), reducing_gap=2
            )
            output.paste(inside, tuple(start.tolist()))
        return output.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if self.mirrored else output

    def apply_to_labels(self, labels: np.ndarray, fill: int = 0) -> np.ndarray:
        """Nearest-neighbor sampling of an (H, W) map."""
        left, top, right, bottom = self.box
        left, right = (right, left) if self.mirrored else (left, right)
        rows, columns = (
            np.floor((start + (np.arange(n) + 0.5) / n * (stop - start)) * side).astype(int)
            for start, stop, n, side in zip(
                (top, left), (bottom, right), self.shape, labels.shape, strict=True
            )
        )
        output = labels.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
        output[(rows < 0) | (rows >= labels.shape[0])] = fill
        output[:, (columns < 0) | (columns >= labels.shape[1])] = fill
        return output
