"""The interface between the network and the rest of inference."""

from typing import Protocol

import numpy as np
from PIL import Image

from mhp.core.geometry import get_shape, limit_image_size, resize_image, scale_shape
from mhp.serialization.metadata import NetworkSpec
from mhp.structures.dense_outputs import DenseOutputs


class Backend(Protocol):
    """Several threads may call a backend at once."""

    spec: NetworkSpec

    def predict(self, images: np.ndarray) -> list[DenseOutputs]:
        """Run the network on a (B, H, W, 3) uint8 batch."""


def predict_dense_outputs(
    backend: Backend, image: Image.Image, input_size: int
) -> tuple[DenseOutputs, Image.Image]:
    """The outputs for `image` at a long side of `input_size`, and the working image."""
    working_image = limit_image_size(image, input_size)
    shape = scale_shape(get_shape(image), input_size, backend.spec.backbone.size_multiple)
    [outputs] = backend.predict(np.array(resize_image(working_image, shape))[None])
    return outputs, working_image


def split_batch(
    logits: np.ndarray, embedding: np.ndarray, counts: np.ndarray
) -> list[DenseOutputs]:
    return list(map(DenseOutputs, logits, embedding, counts.tolist()))
