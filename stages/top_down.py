"""Table 1's rows from COCO results: those of the two detectors, and each of the user's files."""

from pathlib import Path

import torch

from mhp.core.config import read_param
from mhp.core.errors import InputError, exit_on_input_error
from mhp.data.manifest import get_comparison_split, read_manifest
from mhp.experiments.baselines.detections import Detections
from mhp.experiments.baselines.top_down import BoxParser, MaskParser
from mhp.experiments.runner import write_predictions
from mhp.serialization.model_file import ModelFile
from mhp.training.config import TrainingConfig
from mhp.training.distributed import distributed_context
from stages import paths
from stages.loading import create_runner, read_run


def write_row(results_file: Path, output_directory: Path, device: torch.device) -> None:
    dataset = read_manifest(paths.MANIFEST)
    split = get_comparison_split(dataset)
    detections = Detections.read(results_file, dataset.splits.get(split, []))
    parse: MaskParser | BoxParser
    if detections.has_masks:
        parse = MaskParser(detections, create_runner(ModelFile.read(paths.MODEL), device))
    elif paths.weights("crop_parser").exists():
        crop = max(read_param("pretrain", TrainingConfig).crop_sizes)
        runner = create_runner(read_run("crop_parser", dataset, input_size=crop), device)
        parse = BoxParser(detections, runner, read_param("input_size", int))
    else:
        raise InputError(f"{results_file}: boxes without masks need detect_parse.run set to true")
    write_predictions(dataset, split, [output_directory], lambda *inputs: [parse(*inputs)])


def main() -> None:
    with distributed_context("stages.top_down") as device:
        paths.TOP_DOWN.mkdir(parents=True, exist_ok=True)
        files = {row: paths.detections(row) for row in ("detect_parse", "mask_rcnn")}
        # A user's rows keep their suffix, so their names cannot collide with the built-in ones.
        files |= {path.name: path for path in read_param("detections", Path).glob("[!.]*.json")}
        for row, path in sorted(files.items()):
            if path.exists():
                write_row(path, paths.TOP_DOWN / row, device)


if __name__ == "__main__":
    with exit_on_input_error():
        main()
