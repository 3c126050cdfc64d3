"""A backend without a network, for images in which people are drawn as colored rectangles."""

import numpy as np
from PIL import Image

from mhp.inference.parser import Parser
from mhp.postprocessing.post_processor import PostProcessor
from mhp.serialization.metadata import (
    BackboneSpec,
    CrfSettings,
    GroupingSettings,
    InferenceSettings,
    ModelMetadata,
    NetworkSpec,
    ScorerWeights,
    SuperpixelSettings,
)
from mhp.structures.dense_outputs import DenseOutputs

CLASS_NAMES = ("background", "head", "torso")
SPEC = NetworkSpec(
    backbone=BackboneSpec(
        name="fake",
        options={},
        out_indices=(0,),
        stride=4,
        size_multiple=4,
        mean=(0, 0, 0),
        std=(1, 1, 1),
        tuned_blocks=0,
        hub_weights=None,
    ),
    heads={"parts": CLASS_NAMES},
    width=1,
    atrous_rates=(),
    decoder=False,
    embedding_size=2,
    theta=1,
)
SETTINGS = InferenceSettings(
    input_size=128,
    superpixels=SuperpixelSettings(count=300, size=128, compactness=10, iterations=5),
    grouping=GroupingSettings(count="spectrum", eigenvalue=0.5, by_pixel=True, min_part_iou=0),
    crf=CrfSettings(iterations=5, bilateral_position=8, bilateral_color=13, spatial_position=2),
    scorer=ScorerWeights(bias=-3, log_area=0.7),
)


def draw_people(shape, boxes):
    """Up to six people in (left, top, right, bottom) boxes, whose top quarter is the head."""
    image = np.zeros((*shape, 3), np.uint8)
    for index, (left, top, right, bottom) in enumerate(boxes):
        image[top:bottom, left:right] = 0, 255, 40 * (index + 1)
        image[top : top + (bottom - top) // 4, left:right, :2] = 255, 0
    return Image.fromarray(image)


class FakeBackend:
    """Red is head, green is torso, and blue identifies the person."""

    spec = SPEC

    def __init__(self):
        self.batch_shapes = []

    def predict(self, images):
        self.batch_shapes.append(images.shape)
        return list(map(self._predict_image, images.astype(np.float32)))

    def _predict_image(self, image):
        red, green, blue = image.transpose(2, 0, 1)
        person = np.rint(blue * 255 / (red + green).clip(min=1) / 40)
        logits = np.stack([255 - red - green, red, green]) / 25
        count = len(np.unique(person[red + green > 200]))
        return DenseOutputs(logits, np.stack([5 * person, 0 * person]), count)


def build_fake_parser(**settings):
    metadata = ModelMetadata(network=SPEC, inference=SETTINGS.replace(**settings))
    return Parser(FakeBackend(), PostProcessor(metadata))
