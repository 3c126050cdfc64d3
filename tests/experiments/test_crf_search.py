from dataclasses import replace

import numpy as np

from mhp.experiments.config import SearchConfig
from mhp.experiments.crf_search import search_crf_weights
from mhp.serialization.metadata import CrfWeights, KernelWeights
from tests.experiments.conftest import SHAPE, build_runner
from tests.fakes import SETTINGS, FakeBackend

CONFIG = SearchConfig(feature=[0, 3], bilateral=[0, 0.001, 5], spatial=[0], photos=1)


class NoisyBackend(FakeBackend):
    def predict(self, images):
        [outputs] = super().predict(images)
        noise = np.random.default_rng(0).normal(0, 1, (3, *SHAPE)).astype(np.float32)
        return [replace(outputs, logits=outputs.logits / 10 + noise)]


def test_search_prefers_no_crf_in_a_tie(dataset):
    weights, metrics = search_crf_weights(build_runner(), dataset, CONFIG)
    assert (weights, metrics["ap_p_vol"]) == (CrfWeights(), 100)


def test_search_selects_part_kernel_that_removes_noise(dataset):
    runner = replace(build_runner(), backend=NoisyBackend())
    weights, metrics = search_crf_weights(runner, dataset, CONFIG)
    _, unrefined = search_crf_weights(runner, dataset, CONFIG.replace(bilateral=[0], feature=[0]))
    assert weights.parts == KernelWeights(bilateral=5)
    assert metrics["miou"] > 95 and unrefined["miou"] < 60


def test_search_selects_feature_kernel_for_coarse_superpixels(dataset):
    runner = build_runner(
        superpixels=SETTINGS.superpixels.replace(count=40, compactness=10_000),
        grouping=SETTINGS.grouping.replace(count="regressed", by_pixel=False),
    )
    weights, metrics = search_crf_weights(runner, dataset, CONFIG.replace(bilateral=[0]))
    assert (weights, metrics["ap_p_vol"]) == (CrfWeights(persons=KernelWeights(feature=3)), 100)
