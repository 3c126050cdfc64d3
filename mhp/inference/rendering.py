"""The detections of several passes, painted into one `Parsing` at the image's resolution."""

import numpy as np
from PIL import Image

from mhp.core.geometry import get_shape, resize_labels
from mhp.inference.passes import Detection, PassResult
from mhp.postprocessing.post_processor import PostProcessor
from mhp.postprocessing.upsampling import Guide, paint_label_maps
from mhp.structures.parsing import Parsing
from mhp.structures.probability_map import ProbabilityMap

PROBABILITY_MARGIN = 3  # output cells around a person's box that their probability map keeps


def render_parsing(
    detections: list[Detection], post_processor: PostProcessor, image: Image.Image, labels: str
) -> Parsing:
    """`detections[n - 1]` becomes person n. Where passes overlap, the higher zoom is on top."""
    label_maps = np.zeros((2, *get_shape(image)), np.uint8)
    color_sigma = post_processor.settings.outline_color_sigma
    pixels = np.asarray(image) if color_sigma and detections else np.empty(0)
    probability_maps = {}
    for source in sorted(dict.fromkeys(d.source for d in detections), key=lambda s: s.window.zoom):
        numbers = np.zeros(256, np.uint8)
        probabilities = post_processor.compute_probabilities(source.outputs, labels)
        for number, detection in enumerate(detections, 1):
            if detection.source is source:
                numbers[detection.instance_id] = number
                probability_maps[number] = _crop_probabilities(probabilities, detection)
        source_parts, instance_map = _get_label_maps(source, post_processor, labels)
        guide = (
            Guide(np.asarray(source.working_image), pixels, color_sigma) if color_sigma else None
        )
        paint_label_maps(source_parts, numbers[instance_map], label_maps, source.window.box, guide)
    return Parsing(
        label_maps[0],
        label_maps[1],
        np.array([detection.score for detection in detections]),
        post_processor.get_class_names(labels),
        probability_maps=tuple(probability_maps[number] for number in sorted(probability_maps)),
    )


def _get_label_maps(
    source: PassResult, post_processor: PostProcessor, labels: str
) -> tuple[np.ndarray, np.ndarray]:
    instances, metadata = source.instances, post_processor.metadata
    if metadata.get_label_set(labels) != metadata.get_label_set():
        maps = post_processor.build_maps(source.outputs, source.working_image, labels)
        instances = post_processor.label_instances(maps, source.instance_map)
    return instances.parts, instances.instance_map


def _crop_probabilities(probabilities: np.ndarray, detection: Detection) -> ProbabilityMap:
    window, grid = detection.source.window, probabilities.shape[1:]
    origin, cell = np.array(window.box[:2]), np.divide(window.shape, grid)[::-1]
    start = (np.floor((detection.box[:2] - origin) / cell) - PROBABILITY_MARGIN).clip(min=0)
    stop = (np.ceil((detection.box[2:] - origin) / cell) + PROBABILITY_MARGIN).clip(max=grid[::-1])
    rows, columns = (slice(int(start[axis]), int(stop[axis])) for axis in (1, 0))
    is_nearest = resize_labels(detection.source.instance_map, grid) == detection.instance_id
    values = np.rint(255 * probabilities[:, rows, columns] * is_nearest[rows, columns])
    left, top, right, bottom = (np.array([start, stop]) * cell + origin).ravel().tolist()
    return ProbabilityMap((left, top, right, bottom), values.astype(np.uint8))
