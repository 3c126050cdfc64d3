"""One pass of the network and the post-processor over a window of an image."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from mhp.backends.base import Backend, predict_dense_outputs
from mhp.core.geometry import Box, ImageTransform, PixelBox, Shape, get_shape
from mhp.postprocessing.instances import Instances
from mhp.postprocessing.post_processor import PostProcessor
from mhp.postprocessing.scoring import score_instances
from mhp.structures.dense_outputs import DenseOutputs

BORDER = 2  # an instance within this many working pixels of a window's edge touches it


class Window(NamedTuple):
    box: PixelBox  # in the image
    zoom: float  # network pixels per image pixel

    @property
    def shape(self) -> Shape:
        return self.box[3] - self.box[1], self.box[2] - self.box[0]

    def contains(self, box: Box) -> bool:
        left, top, right, bottom = map(round, box)
        return (
            self.box[0] <= left < right <= self.box[2]
            and self.box[1] <= top < bottom <= self.box[3]
        )


@dataclass(frozen=True, eq=False)
class PassResult:
    window: Window
    outputs: DenseOutputs
    working_image: Image.Image
    instances: Instances  # in the model's first label set
    instance_map: np.ndarray  # (H, W) the nearest instance of every working pixel


@dataclass(frozen=True, eq=False)
class Detection:
    """One person, as one pass found them. `box` and `area` are in image pixels."""

    source: PassResult
    instance_id: int
    score: float
    box: Box
    area: float
    is_truncated: bool  # by an edge of the window that is no edge of the image

    @property
    def size(self) -> float:
        """The geometric mean of the sides of `box`."""
        left, top, right, bottom = self.box
        return math.sqrt((right - left) * (bottom - top))

    def sample_mask(self, box: Box, shape: Shape) -> np.ndarray:
        """The person's mask in `box`, at the resolution `shape`."""
        window = self.source.window
        relative_box = tuple(np.subtract(box, window.box[:2] * 2))
        transform = ImageTransform.from_pixel_box(relative_box, window.shape, shape)
        return transform.apply_to_labels(self.source.instances.instance_map) == self.instance_id


def run_pass(
    backend: Backend, post_processor: PostProcessor, image: Image.Image, window: Window
) -> PassResult:
    crop = image if window.shape == get_shape(image) else image.crop(window.box)
    input_size = max(1, round(max(window.shape) * window.zoom))
    outputs, working_image = predict_dense_outputs(backend, crop, input_size)
    maps = post_processor.build_maps(outputs, working_image)
    return PassResult(window, outputs, working_image, *post_processor.find_instances(maps))


def list_detections(
    result: PassResult, post_processor: PostProcessor, image_shape: Shape
) -> list[Detection]:
    window, instances = result.window, result.instances
    size = np.array(result.working_image.size)
    scale = np.tile(window.shape[::-1] / size, 2)
    is_interior = np.not_equal(window.box, (0, 0, *image_shape[::-1]))
    scores = score_instances(instances.score_features, post_processor.settings.scorer)
    detections = []
    for instance_id, score in zip(instances.ids.tolist(), scores.tolist(), strict=True):
        mask = instances.instance_map == instance_id
        box = np.array(Image.fromarray(mask).getbbox())
        touches = np.abs(box - (0, 0, *size)) <= BORDER
        detections.append(
            Detection(
                source=result,
                instance_id=instance_id,
                score=score,
                box=tuple(box * scale + window.box[:2] * 2),
                area=np.count_nonzero(mask) * scale[0] * scale[1],
                is_truncated=bool((touches & is_interior).any()),
            )
        )
    return detections
