from pathlib import Path

import numpy as np

from mhp.data.layouts import ImageRecord
from mhp.experiments.baselines.detections import Detection, Detections
from mhp.experiments.baselines.top_down import BoxParser, MaskParser
from tests.experiments.conftest import BOXES, SHAPE, build_runner, draw_labels
from tests.fakes import draw_people

RECORD = ImageRecord("a", "")


def build_detections(boxes, scores, has_masks):
    entries = [
        Detection(
            image_id="a",
            category_id=1,
            score=score,
            bbox=[left, top, right - left, bottom - top],
            segmentation=[[left, top, right, top, right, bottom, left, bottom]],
        )
        for (left, top, right, bottom), score in zip(boxes, scores, strict=True)
    ]
    return Detections(Path(), {"a": entries}, has_masks)


def test_mask_parser_gives_overlap_to_higher_score():
    boxes = [(80, 0, 90, 10), BOXES[0], (0, 0, 96, 64), BOXES[1]]  # the first is on the background
    detections = build_detections(boxes, [1, 0.98, 0.95, 0.5], has_masks=True)
    parsing = MaskParser(detections, build_runner())(RECORD, draw_people(SHAPE, BOXES))
    assert np.array_equal([parsing.parts, parsing.persons], draw_labels(BOXES))
    assert parsing.scores.tolist() == [0.98, 0.95]


def test_box_parser_maps_crops_back_to_the_image():
    boxes = [(2, 2, 30, 50), (60, 24, 94, 64)]  # both crops extend past the image
    detections = build_detections(boxes, [0.9, 0.6], has_masks=False)
    parse = BoxParser(detections, build_runner(input_size=256), SHAPE[1])
    parsing = parse(RECORD, draw_people(SHAPE, boxes))
    assert np.array_equal([parsing.parts, parsing.persons], draw_labels(boxes))
