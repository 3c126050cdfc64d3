"""Parse the validation split with one training run's weights, without refinement."""

import sys

from PIL import Image

from mhp.core.errors import exit_on_input_error
from mhp.core.geometry import get_shape
from mhp.data.layouts import ImageRecord
from mhp.data.manifest import read_manifest
from mhp.experiments.calibration import Calibration
from mhp.experiments.runner import write_predictions
from mhp.structures.parsing import Parsing
from mhp.training.distributed import distributed_context
from stages import paths
from stages.loading import create_runner, read_run


def main() -> None:
    with distributed_context("stages.infer") as device:
        run, dataset = sys.argv[1], read_manifest(paths.MANIFEST)
        calibration = Calibration.read_json(paths.scorer(run))
        runner = create_runner(read_run(run, dataset, **dict(calibration)), device)

        def parse(_: ImageRecord, image: Image.Image) -> list[Parsing]:
            instances = runner.post_processor.find_instances(runner.predict_maps(image))[0]
            return [runner.post_processor.build_parsing(instances, get_shape(image))]

        write_predictions(dataset, "val", [paths.predictions(run, "val")], parse)


if __name__ == "__main__":
    with exit_on_input_error():
        main()
