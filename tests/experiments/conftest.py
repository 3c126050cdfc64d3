import numpy as np
import pytest

from mhp.core.image_io import write_png
from mhp.data.ground_truth import GroundTruth
from mhp.data.layouts import DatasetIndex, ImageRecord, write_cihp_labels
from mhp.experiments.runner import InferenceRunner
from tests.fakes import CLASS_NAMES, build_fake_parser, draw_people

SHAPE = (64, 96)
BOXES = [(8, 8, 40, 56), (40, 16, 72, 56)]  # two people who touch


def build_runner(**settings):
    parser = build_fake_parser(**{"input_size": SHAPE[1]} | settings)
    return InferenceRunner(parser.backend, parser.post_processor)


def draw_labels(boxes):
    """The part map and the instance map of `draw_people(SHAPE, boxes)`."""
    image = np.asarray(draw_people(SHAPE, boxes))
    return (image[..., 0] // 255 + image[..., 1] // 255 * 2), image[..., 2] // 40


def build_truth(boxes=BOXES):
    return GroundTruth.from_maps(*draw_labels(boxes))


@pytest.fixture
def dataset(tmp_path):
    """One image of `BOXES`, as both the tune and the validation split."""
    write_cihp_labels(tmp_path, "a", *draw_labels(BOXES))
    write_png(tmp_path / "Images/a.png", np.asarray(draw_people(SHAPE, BOXES)))
    record = ImageRecord(
        "a", "Images/a.png", part_map="Category_ids/a.png", person_map="Human_ids/a.png"
    )
    return DatasetIndex(tmp_path, CLASS_NAMES, {"tune": [record], "val": [record]})
