from dataclasses import replace

import numpy as np

from mhp.experiments.baselines.mean_shift import DlParser, MeanShiftSettings, cluster_pixels
from mhp.experiments.config import DlSearchConfig
from tests.experiments.conftest import BOXES, SHAPE, build_runner
from tests.fakes import FakeBackend, draw_people


class ScaledBackend(FakeBackend):
    """Its people are 50 apart in the embedding, and not 5."""

    def predict(self, images):
        return [replace(o, embedding=10 * o.embedding) for o in super().predict(images)]


def test_cluster_pixels_merges_small_clusters(rng):
    means = np.array([[0, 0], [3, 0], [0, 9]])
    points = np.repeat(means, [300, 100, 3], axis=0) + rng.normal(0, 0.2, (403, 2))
    ids = cluster_pixels(
        points.T[:, None], np.ones((1, 403), np.uint8), MeanShiftSettings(1.5, 0.02)
    )
    assert ids[0].tolist() == [1] * 300 + [2] * 100 + [1] * 3


def test_tune_selects_bandwidth_that_separates_people_in_dl_embedding(dataset):
    parser = DlParser(ScaledBackend(), build_runner())
    settings, scorer = parser.tune(dataset, DlSearchConfig(bandwidth=[100, 20], min_share=[0.02]))
    assert settings.bandwidth == 20
    parsing = parser.parse(draw_people(SHAPE, BOXES), settings, scorer)
    assert sorted(map(parsing.box, parsing.person_ids)) == BOXES
