"""Parse as `mhp parse --min-score 0` does, and write Table 2's refined single-pass rows."""

from dataclasses import replace

import torch
from PIL import Image

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.data.ground_truth import read_ground_truth
from mhp.data.layouts import DatasetIndex, ImageRecord
from mhp.data.manifest import get_comparison_split, read_manifest
from mhp.experiments.ablations import ABLATION_ROWS, compute_ablations
from mhp.experiments.config import CrfConfig
from mhp.experiments.runner import write_predictions
from mhp.inference.parser import Parser
from mhp.serialization.model_file import ModelFile
from mhp.structures.parsing import Parsing
from mhp.training.distributed import distributed_context
from stages import paths
from stages.loading import create_runner


def write_row(dataset: DatasetIndex, split: str, row: str, parser: Parser) -> None:
    directories = [paths.predictions(row, split)]
    write_predictions(dataset, split, directories, lambda _, image: [parser(image)])


def write_ablations(dataset: DatasetIndex, exported: ModelFile, device: torch.device) -> None:
    """These use the uncompressed weights, as do the unrefined rows that they are compared with."""
    model = ModelFile.read(paths.weights(read_param("final_run", str)))
    model = replace(model, metadata=model.metadata.replace(inference=exported.metadata.inference))
    runner = create_runner(model, device, read_param("crf", CrfConfig).engine)

    def parse(record: ImageRecord, image: Image.Image) -> list[Parsing]:
        truth = read_ground_truth(dataset, record)
        return compute_ablations(runner.post_processor, runner.predict_maps(image), truth)

    directories = [paths.predictions(row, "val") for row in ABLATION_ROWS]
    write_predictions(dataset, "val", directories, parse)


def main() -> None:
    with distributed_context("stages.refine") as device:
        dataset, model = read_manifest(paths.MANIFEST), ModelFile.read(paths.MODEL)
        for row in (*ABLATION_ROWS, "best"):  # each is an output, even where it stays empty
            (paths.PREDICTIONS / row).mkdir(parents=True, exist_ok=True)
        parser = Parser.load(paths.MODEL, str(device), min_score=0)
        for split in ("val", "test"):
            write_row(dataset, split, "refine", parser)
        if read_param("second_pass", bool):
            write_row(
                dataset, get_comparison_split(dataset), "best", parser.replace(quality="best")
            )
        if dataset.is_labeled("val"):
            write_ablations(dataset, model, device)


if __name__ == "__main__":
    with exit_on_input_error():
        main()
