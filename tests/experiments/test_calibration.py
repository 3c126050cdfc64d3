import numpy as np
import pytest

from mhp.experiments.calibration import build_calibration_sample, calibrate_scorer, fit_count_scale
from mhp.postprocessing.scoring import SCORE_FEATURES
from tests.experiments.conftest import SHAPE, build_runner, build_truth
from tests.fakes import draw_people


def build_sample(predicted_boxes, true_boxes):
    runner = build_runner()
    maps = runner.predict_maps(draw_people(SHAPE, predicted_boxes))
    instances, _ = runner.post_processor.find_instances(maps)
    return build_calibration_sample(runner.post_processor, instances, build_truth(true_boxes))


def test_scorer_ranks_true_people_above_false_positives():
    person, fragment = (8, 4, 48, 60), (70, 20, 82, 36)
    samples = [build_sample(boxes, [person]) for boxes in ([person, fragment], [fragment, person])]
    scorer, matches = calibrate_scorer(samples * 20)
    assert scorer.log_area > 0
    for match in matches:
        # The fit clips its targets, the overlaps, to [0.05, 0.95].
        expected = match.overlaps.max(axis=1).clip(0.05, 0.95)
        assert np.ptp(expected) > 0.5
        assert match.scores == pytest.approx(expected, abs=0.03)


def test_calibration_without_instances_gives_neutral_scorer():
    sample = build_sample([], [(8, 4, 48, 60)])
    assert sample.score_features.shape == (0, len(SCORE_FEATURES))
    assert set(calibrate_scorer([sample])[0].model_dump().values()) == {0}


def test_count_scale_removes_the_bias_of_the_regressed_count():
    count_scale = fit_count_scale([(2.5, 2), (5.0, 4)])
    image = draw_people(SHAPE, [(8, 4, 48, 60)])
    assert build_runner(count_scale=count_scale).predict_maps(image).count == pytest.approx(0.8)
