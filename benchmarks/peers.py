"""The methods that users would compare. Their networks have random weights, for timing only."""

import io
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import torchvision
from PIL import Image
from skimage.segmentation import slic
from sklearn.cluster import spectral_clustering
from torch import nn

from mhp.core.geometry import Shape
from mhp.core.parallel import get_thread_count
from mhp.postprocessing.clustering import compute_affinity
from mhp.postprocessing.crf.energy import compute_instance_unary
from mhp.postprocessing.kernels import resize_maps, softmax_channels, sum_by_group
from mhp.postprocessing.pixel_maps import PixelMaps

Runner = Callable[[np.ndarray], np.ndarray]


def build_fastest_runner(network: nn.Module, shape: Shape) -> Runner:
    """`network` on (H, W, 3) uint8 images, in the faster of torch and ONNX Runtime."""
    example, file = torch.zeros(1, 3, *shape), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network.eval(), (example,), file, input_names=["x"], dynamo=False)  # type: ignore[arg-type]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = get_thread_count()
    session = onnxruntime.InferenceSession(file.getvalue(), options)

    def to_batch(image: np.ndarray) -> np.ndarray:
        return image.transpose(2, 0, 1)[None] / np.float32(255)

    @torch.no_grad()
    def run_torch(image: np.ndarray) -> np.ndarray:
        output = network(torch.from_numpy(to_batch(image)))
        return (output[0] if isinstance(output, tuple) else output).numpy()

    def run_onnx(image: np.ndarray) -> np.ndarray:
        return session.run(None, {"x": to_batch(image)})[0]

    image = np.zeros((*shape, 3), np.uint8)
    return min(
        run_torch,
        run_onnx,
        key=lambda run: timeit.repeat(lambda: run(image), number=1, repeat=2)[1],
    )


class SegFormer:
    """SegFormer-B2 at 512x512. Its labels are upsampled after the argmax, which favors it."""

    def __init__(self) -> None:
        from transformers import SegformerConfig, SegformerForSemanticSegmentation

        config = SegformerConfig(
            depths=[3, 4, 6, 3], hidden_sizes=[64, 128, 320, 512], decoder_hidden_size=768
        )
        config.num_labels = 18
        network = SegformerForSemanticSegmentation(config)
        network.register_forward_hook(lambda _, __, outputs: outputs.logits)
        self.run_network = build_fastest_runner(network, (512, 512))

    def parse(self, path: Path, output_directory: Path) -> None:
        image = Image.open(path)
        logits = self.run_network(np.asarray(image.resize((512, 512), Image.Resampling.BILINEAR)))
        labels = Image.fromarray(
            logits[0].argmax(axis=0).astype(np.uint8) // 18
        )  # no noise to encode
        labels.resize(image.size, Image.Resampling.NEAREST).save(output_directory / "parts.png")


class PaperStack:
    """ResNet-101 at stride 8, SLIC, spectral clustering and two pydensecrf runs, at full size.

    The later steps take our network's maps, so that they see real people. The paper's heads are
    omitted, which favors it.
    """

    def __init__(self, shape: Shape) -> None:
        resnet = torchvision.models.resnet101(replace_stride_with_dilation=[False, True, True])
        self.run_network = build_fastest_runner(nn.Sequential(*[*resnet.children()][:-2]), shape)

    def parse(self, path: Path, maps: PixelMaps, person_count: int, output_directory: Path) -> None:
        from pydensecrf.densecrf import DenseCRF2D

        image = np.array(Image.open(path))
        height, width, _ = image.shape
        self.run_network(image)
        logits, embedding = (resize_maps(m, (height, width)) for m in (maps.logits, maps.embedding))
        foreground, features = (
            1 - softmax_channels(logits)[0],
            embedding.reshape(len(embedding), -1),
        )

        nodes = slic(image, n_segments=1000, start_label=0)
        sizes = np.bincount(nodes.ravel())[:, None]
        pooled = (
            sum_by_group(np.vstack([features, foreground.ravel()]), nodes.ravel(), len(sizes))
            / sizes
        )
        is_foreground, node_ids = pooled[:, -1] > 0.5, np.zeros(len(sizes), np.uint8)
        affinity = compute_affinity(pooled[is_foreground, :-1]) + 1e-6
        node_ids[is_foreground] = spectral_clustering(affinity, n_clusters=person_count) + 1

        instance_unary = compute_instance_unary(foreground, node_ids[nodes], person_count)
        for name, unary in (("parts", logits), ("persons", instance_unary)):
            crf = DenseCRF2D(width, height, len(unary))
            crf.setUnaryEnergy(-unary.reshape(len(unary), -1))
            crf.addPairwiseGaussian(sxy=3, compat=1)
            crf.addPairwiseBilateral(sxy=30, srgb=13, rgbim=image, compat=1)
            if name == "persons":
                crf.addPairwiseEnergy(features, compat=1)
            labels = np.argmax(crf.inference(5), axis=0).astype(np.uint8).reshape(height, width)
            Image.fromarray(labels).save(output_directory / f"{name}.png")
