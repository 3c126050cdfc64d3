"""Parsings from detections: masks take MH-Parser's parts, and boxes are parsed one by one.

Where two detections overlap, the one with the higher score keeps the pixel.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from mhp.core.errors import InputError
from mhp.core.geometry import ImageTransform, get_shape, limit_shape, resize_labels
from mhp.data.layouts import ImageRecord
from mhp.experiments.baselines.detections import Detections
from mhp.experiments.runner import InferenceRunner
from mhp.postprocessing.instances import build_instances
from mhp.postprocessing.upsampling import upsample_label_maps
from mhp.structures.parsing import Parsing
from mhp.training.person_crops import expand_box

MIN_MASK_SCORE = 0.9  # section 5.2.1
MIN_BOX_SCORE = 0.5


@dataclass(frozen=True)
class MaskParser:
    detections: Detections
    runner: InferenceRunner  # MH-Parser

    def __call__(self, record: ImageRecord, image: Image.Image) -> Parsing:
        detections, maps = (
            self.detections.select(record, MIN_MASK_SCORE),
            self.runner.predict_maps(image),
        )
        instance_map = np.zeros_like(maps.parts)
        for instance_id, detection in enumerate(detections, 1):
            try:
                mask = resize_labels(detection.decode_mask(get_shape(image)), instance_map.shape)
            except ValueError as error:
                raise InputError(f"{self.detections.path}: {record.id}: {error}") from None
            instance_map[mask & (instance_map == 0)] = instance_id
        instances = self.runner.post_processor.label_instances(maps, instance_map)
        scores = np.array([detections[instance_id - 1].score for instance_id in instances.ids])
        return self.runner.post_processor.build_parsing(instances, get_shape(image), scores)


@dataclass(frozen=True)
class BoxParser:
    detections: Detections
    runner: InferenceRunner  # the single-person parser, whose input size is the side of a crop
    working_size: int  # the long side of the frame in which the crops are merged

    def __call__(self, record: ImageRecord, image: Image.Image) -> Parsing:
        detections, post_processor = (
            self.detections.select(record, MIN_BOX_SCORE),
            self.runner.post_processor,
        )
        side, settings = post_processor.settings.input_size, post_processor.settings.grouping
        fill = tuple(map(round, post_processor.metadata.network.backbone.mean))
        shape = limit_shape(get_shape(image), self.working_size)
        parts, persons = np.zeros((2, *shape), np.uint8)
        for person, detection in enumerate(detections, 1):
            corner, sides = np.reshape(detection.bbox or [], (2, 2))
            box = expand_box(np.r_[corner, corner + sides])
            transform = ImageTransform.from_pixel_box(box, get_shape(image), (side, side))
            maps = self.runner.predict_maps(transform.apply_to_image(image, fill))
            crop = build_instances(
                maps, maps.parts, np.ones_like(maps.parts), settings.min_part_iou
            )
            labels = transform.invert(shape).apply_to_labels(crop.parts)
            is_new = (labels > 0) & (persons == 0)
            parts[is_new], persons[is_new] = labels[is_new], person
        scores = np.array([detection.score for detection in detections])
        label_maps = upsample_label_maps(parts, persons, get_shape(image))
        return Parsing(*label_maps, scores, post_processor.get_class_names())
