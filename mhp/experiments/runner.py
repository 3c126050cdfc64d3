"""Inference on a split, with its images sharded between processes and threads."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from PIL import Image

from mhp.backends.base import Backend, predict_dense_outputs
from mhp.core.image_io import read_image
from mhp.core.parallel import map_with_progress
from mhp.data.ground_truth import GroundTruth, read_ground_truth
from mhp.data.layouts import DatasetIndex, ImageRecord
from mhp.formats.challenge import PredictionDirectory, Scores
from mhp.models.devices import limit_worker_threads
from mhp.postprocessing.pixel_maps import PixelMaps
from mhp.postprocessing.post_processor import PostProcessor
from mhp.structures.parsing import Parsing
from mhp.training.distributed import gather, get_rank, shard_items

Result = TypeVar("Result")


@dataclass(frozen=True)
class InferenceRunner:
    """The paper's single pass, in steps whose inputs an experiment can replace."""

    backend: Backend
    post_processor: PostProcessor

    def predict_maps(self, image: Image.Image) -> PixelMaps:
        input_size = self.post_processor.settings.input_size
        outputs, working_image = predict_dense_outputs(self.backend, image, input_size)
        return self.post_processor.build_maps(outputs, working_image)

    def map_tune_split(
        self,
        dataset: DatasetIndex,
        function: Callable[[PixelMaps, GroundTruth], Result],
        max_images: int | None = None,
    ) -> list[Result]:
        """Every process receives every image's result, so results must be small."""

        def process_record(record: ImageRecord) -> Result:
            maps = self.predict_maps(read_image(dataset.root / record.image))
            return function(maps, read_ground_truth(dataset, record))

        return _map_records(process_record, dataset.splits["tune"][:max_images], "tune")


def write_predictions(
    dataset: DatasetIndex,
    split: str,
    directories: list[Path],
    parse: Callable[[ImageRecord, Image.Image], list[Parsing]],
) -> None:
    """`parse` returns an image's result for each of `directories`, in order."""
    writers = [PredictionDirectory(path) for path in directories]

    def write_record(record: ImageRecord) -> list[Scores]:
        if not record.read_error:
            parsings = parse(record, read_image(dataset.root / record.image))
        else:  # an empty result, so that the metrics count the image's people as missed
            shape = read_ground_truth(dataset, record).shape if record.masks else (1, 1)
            parsings = [Parsing.empty(shape, dataset.class_names)] * len(writers)
        return [w.write_maps(record.id, p) for w, p in zip(writers, parsings, strict=True)]

    records = dataset.splits.get(split, [])
    scores = _map_records(write_record, records, f"parse {split}")
    if get_rank() == 0:
        for index, writer in enumerate(writers):
            results = {r.id: rows[index] for r, rows in zip(records, scores, strict=True)}
            writer.write_results(results, dataset.class_names)


def _map_records(
    function: Callable[[ImageRecord], Result], records: list[ImageRecord], title: str
) -> list[Result]:
    with limit_worker_threads():
        return gather(map_with_progress(function, shard_items(records), title))
