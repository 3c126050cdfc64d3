"""Calibrate one training run on the tune split, and report its metrics there."""

import sys

from mhp.core.errors import exit_on_input_error
from mhp.core.files import write_json
from mhp.data.ground_truth import GroundTruth
from mhp.data.manifest import read_manifest
from mhp.evaluation.metrics import Metrics
from mhp.experiments.calibration import (
    Calibration,
    CalibrationSample,
    build_calibration_sample,
    calibrate_scorer,
    fit_count_scale,
)
from mhp.postprocessing.pixel_maps import PixelMaps
from mhp.training.distributed import distributed_context
from stages import paths
from stages.loading import create_runner, read_run


def main() -> None:
    with distributed_context("stages.tune") as device:
        run, dataset = sys.argv[1], read_manifest(paths.MANIFEST)
        runner, count_scale = create_runner(read_run(run, dataset), device), 1.0
        if runner.post_processor.settings.grouping.count == "regressed":
            counts = runner.map_tune_split(dataset, lambda m, truth: (m.count, truth.person_count))
            count_scale = fit_count_scale(counts)
            runner = create_runner(read_run(run, dataset, count_scale=count_scale), device)

        def build_sample(maps: PixelMaps, truth: GroundTruth) -> CalibrationSample:
            instances, _ = runner.post_processor.find_instances(maps)
            return build_calibration_sample(runner.post_processor, instances, truth)

        scorer, matches = calibrate_scorer(runner.map_tune_split(dataset, build_sample))
        write_json(
            paths.scorer(run), Calibration(count_scale=count_scale, scorer=scorer).model_dump()
        )
        write_json(paths.tune_metrics(run), {"tune": {run: Metrics(matches).summarize()}})


if __name__ == "__main__":
    with exit_on_input_error():
        main()
