import numpy as np
import pytest
from PIL import Image

from mhp.postprocessing.instances import build_instances
from mhp.postprocessing.pixel_maps import PixelMaps
from mhp.postprocessing.scoring import SCORE_FEATURES, fit_scorer, score_instances

# Person 3 has four pixels of class 1 and an uncertain one of class 2. Person 7 has one pixel.
PROBABILITIES = np.array(
    [[0.1, 0.7, 0.2]] * 4 + [[0.1, 0.4, 0.5], [0.1, 0.1, 0.8], [0.8, 0.1, 0.1]]
)
INSTANCE_MAP = np.array([[3, 3, 3, 3, 3, 7, 7]], np.uint8)
EMBEDDING = np.array([[[1, -1, 1, -1, 0, 5, 9]]], np.float32)
MAPS = PixelMaps(Image.new("RGB", (7, 1)), np.log(PROBABILITIES.T[:, None]), EMBEDDING, 2)


@pytest.mark.parametrize(("min_part_iou", "label"), [(0.27, 2), (0.28, 1)])
def test_part_under_the_expected_iou_takes_its_next_best_label(min_part_iou, label):
    # Class 2 has an expected IoU of 0.5 / (1 + 1.3 - 0.5) = 0.278 in person 3.
    instances = build_instances(MAPS, MAPS.parts, INSTANCE_MAP, min_part_iou)
    assert instances.parts.tolist() == [[1, 1, 1, 1, label, 2, 0]]
    assert instances.instance_map.tolist() == [[3, 3, 3, 3, 3, 7, 0]]
    assert instances.ids.tolist() == [3, 7]


def test_score_features_of_a_worked_example():
    features = build_instances(MAPS, MAPS.parts, INSTANCE_MAP, 0).score_features[0]
    assert dict(zip(SCORE_FEATURES, features, strict=True)) == pytest.approx(
        {
            "confidence": 3.3 / 55,
            "expected_overlap": (1 + 2.8 / 4.4 + 0.5 / 1.8) / 3,
            "log_area": np.log(6),
            "class_count": 2,
            "spread": np.std([1, -1, 1, -1, 0]),
        }
    )


def test_fitted_scorer_predicts_the_overlap_of_unseen_instances(rng):
    features = rng.normal(3, 2, (2000, len(SCORE_FEATURES)))
    overlaps = 1 / (1 + np.exp(0.2 * features[:, 1] - 0.3 * features[:, 0]))
    scorer = fit_scorer(features[:1500], overlaps[:1500])
    assert score_instances(features[1500:], scorer) == pytest.approx(overlaps[1500:], abs=0.01)
