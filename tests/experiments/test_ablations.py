"""Each test corrupts one input of the single pass, which only the matching row may repair."""

from dataclasses import replace

import numpy as np
import pytest

from mhp.data.ground_truth import GroundTruth
from mhp.evaluation.matching import match_instances
from mhp.experiments.ablations import ABLATION_ROWS, apply_true_parts, compute_ablations
from mhp.serialization.metadata import CrfWeights, KernelWeights
from tests.experiments.conftest import BOXES, SHAPE, build_runner, build_truth, draw_labels
from tests.fakes import SETTINGS, draw_people

IMAGE, TRUTH = draw_people(SHAPE, BOXES), build_truth()
REGRESSED_COUNT = SETTINGS.grouping.replace(count="regressed")


def compute_rows(runner, maps):
    parsings = compute_ablations(runner.post_processor, maps, TRUTH)
    return dict(zip(ABLATION_ROWS, parsings, strict=True))


def compute_overlap(parsing):
    """The overlap of the true person who is matched worst."""
    return match_instances(TRUTH, parsing).overlaps.max(axis=0).min()


def list_correct_rows(runner, maps):
    return [row for row, p in compute_rows(runner, maps).items() if compute_overlap(p) > 0.95]


@pytest.mark.parametrize("count", ["regressed", "spectrum", "modes"])
def test_single_pass_row_equals_production_post_processing(count, rng):
    kernels = KernelWeights(feature=1, bilateral=2, spatial=1)
    runner = build_runner(
        grouping=SETTINGS.grouping.replace(count=count),
        crf_weights=CrfWeights(parts=kernels.replace(feature=0), persons=kernels),
    )
    maps = runner.predict_maps(IMAGE)
    maps.logits[:] += rng.normal(0, 6, maps.logits.shape)
    maps.embedding[:] += rng.normal(0, 0.7, maps.embedding.shape)
    instances, _ = runner.post_processor.find_instances(maps)
    expected = runner.post_processor.build_parsing(instances, SHAPE)
    actual = compute_rows(runner, maps)["single_pass"]
    for field in ("parts", "persons", "scores"):
        assert np.array_equal(getattr(actual, field), getattr(expected, field))


def test_only_gt_count_repairs_wrong_count():
    runner = build_runner(grouping=REGRESSED_COUNT)
    assert list_correct_rows(runner, replace(runner.predict_maps(IMAGE), count=1)) == ["gt_count"]


def test_only_gt_affinity_repairs_wrong_embedding():
    runner = build_runner(grouping=REGRESSED_COUNT)
    maps = runner.predict_maps(IMAGE)
    maps.embedding[0] = 5 * (np.arange(SHAPE[0]) > 36)[:, None]  # separates top from bottom
    assert list_correct_rows(runner, maps) == ["gt_affinity"]


def test_only_gt_parts_repairs_wrong_parts():
    runner = build_runner()
    maps = runner.predict_maps(IMAGE)
    assert list_correct_rows(runner, replace(maps, logits=maps.logits[[0, 2, 1]])) == ["gt_parts"]


def test_feature_kernel_repairs_superpixels_that_cross_people():
    """The image is uniform, so only the embedding locates the outline between the people."""
    runner = build_runner(
        superpixels=SETTINGS.superpixels.replace(count=40),
        grouping=REGRESSED_COUNT.replace(by_pixel=False),
        crf_weights=CrfWeights(persons=KernelWeights(feature=3)),
    )
    rows = compute_rows(runner, replace(runner.predict_maps(IMAGE), image=draw_people(SHAPE, [])))
    assert compute_overlap(rows["refine_no_pam"]) < 0.95
    assert compute_overlap(rows["single_pass"]) == 1


def test_true_parts_keep_predictions_at_ignored_pixels():
    parts, persons = draw_labels(BOXES[:1])
    parts[40:] = 255
    maps = build_runner().predict_maps(IMAGE)
    actual = apply_true_parts(maps, GroundTruth.from_maps(parts, persons)).parts
    assert np.array_equal(actual, np.vstack([parts[:40], draw_labels(BOXES)[0][40:]]))
