"""Pretrained person detectors. Each writes COCO results, from which Table 1's rows are built."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from pycocotools import mask as coco_mask

from mhp.core.errors import InputError
from mhp.core.files import write_json
from mhp.core.geometry import get_shape, limit_image_size, resize_labels
from mhp.core.image_io import read_image
from mhp.core.parallel import map_with_progress
from mhp.data.layouts import DatasetIndex, ImageRecord
from mhp.experiments.baselines.detections import PERSON_CATEGORY
from mhp.models.devices import autocast_context, limit_worker_threads, resolve_device
from mhp.serialization.hub import read_weights

MIN_SCORE = 0.3  # of the entries in the file; each row has a higher threshold
MAX_LONG_SIDE = 1333  # both detectors would shrink a larger image to this

Detector = Callable[[Image.Image], list[dict[str, Any]]]


def load_mask_rcnn(weights: str) -> Detector:
    """torchvision's, with a ResNet-50 FPN. `weights` is `pretrained` (on COCO) or a file."""
    from torchvision.models import detection
    from torchvision.transforms.functional import to_tensor

    if weights == "pretrained":
        try:
            state = detection.MaskRCNN_ResNet50_FPN_Weights.COCO_V1.get_state_dict(check_hash=True)
        except OSError:
            raise InputError(
                "mask_rcnn.weights: the download failed; name a file, or set mask_rcnn.run to false"
            ) from None
    else:
        arrays = read_weights(Path(weights), "mask_rcnn.weights")
        state = {name: torch.from_numpy(array) for name, array in arrays.items()}
    network = detection.maskrcnn_resnet50_fpn(weights_backbone=None, box_score_thresh=MIN_SCORE)
    try:
        network.load_state_dict(state)
    except RuntimeError:
        raise InputError(f"mask_rcnn.weights: {weights} is no maskrcnn_resnet50_fpn") from None
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.eps = 0  # as torchvision sets it for the COCO weights
    device = resolve_device()
    network.eval().to(device)

    def detect(image: Image.Image) -> list[dict[str, Any]]:
        resized = limit_image_size(image, MAX_LONG_SIDE)
        [outputs] = network([to_tensor(resized).to(device)])
        is_person = outputs["labels"] == PERSON_CATEGORY
        boxes = outputs["boxes"][is_person] * image.width / resized.width
        masks = (outputs["masks"][is_person, 0] > 0.5).byte().cpu().numpy()
        return [
            _build_entry(box, score)
            | {"segmentation": _encode_mask(resize_labels(m, get_shape(image)))}
            for box, score, m in zip(boxes, outputs["scores"][is_person], masks, strict=True)
        ]

    return detect


def load_box_detector(repository: str) -> Detector:
    """An object detector from the Hugging Face hub, such as DETR."""
    try:
        import transformers
    except ImportError:
        raise InputError('detect_parse.run needs an extra: pip install ".[detr]"') from None
    transformers.logging.set_verbosity_error()
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(repository)
        network = transformers.AutoModelForObjectDetection.from_pretrained(
            repository, use_safetensors=True
        )
    except OSError:
        raise InputError(
            f"detect_parse.detector: cannot download {repository}; go online once, "
            "or set detect_parse.run to false"
        ) from None
    device = resolve_device()
    network.eval().to(device, memory_format=torch.channels_last)

    def detect(image: Image.Image) -> list[dict[str, Any]]:
        inputs = processor(images=limit_image_size(image, MAX_LONG_SIDE), return_tensors="pt").to(
            device
        )
        with autocast_context(device):
            outputs = network(**inputs)
        outputs.logits, outputs.pred_boxes = outputs.logits.float(), outputs.pred_boxes.float()
        [boxes] = processor.post_process_object_detection(outputs, MIN_SCORE, [get_shape(image)])
        is_person = boxes["labels"] == network.config.label2id["person"]
        return list(map(_build_entry, boxes["boxes"][is_person], boxes["scores"][is_person]))

    return detect


def write_detections(path: Path, detect: Detector, dataset: DatasetIndex, split: str) -> None:
    @torch.no_grad()
    def detect_record(record: ImageRecord) -> list[dict[str, Any]]:
        entries = [] if record.read_error else detect(read_image(dataset.root / record.image))
        return [{"image_id": record.id} | entry for entry in entries]

    with limit_worker_threads():
        images = map_with_progress(detect_record, dataset.splits.get(split, []), "detect")
    write_json(path, [entry for image in images for entry in image])


def _build_entry(corners: torch.Tensor, score: torch.Tensor) -> dict[str, Any]:
    left, top, right, bottom = corners.tolist()
    box = [round(value, 2) for value in (left, top, right - left, bottom - top)]
    return {"category_id": PERSON_CATEGORY, "bbox": box, "score": float(score)}


def _encode_mask(mask: np.ndarray) -> dict[str, Any]:
    encoded = coco_mask.encode(np.asfortranarray(mask))
    return encoded | {"counts": encoded["counts"].decode()}
