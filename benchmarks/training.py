"""A whole training step, data included, beside the network's bare forward and backward passes.

usage: python -m benchmarks.training DATA
It uses CUDA where it is present. The weights are random, so nothing is downloaded.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from mhp.core.errors import exit_on_input_error
from mhp.core.files import compute_hash
from mhp.core.image_io import read_image
from mhp.core.parallel import get_thread_count, map_with_progress
from mhp.data.ground_truth import read_ground_truth
from mhp.data.layouts import ImageRecord, find_dataset
from mhp.experiments.config import Params
from mhp.graph.targets import GraphStore, Targets
from mhp.models.backbones import describe_backbone
from mhp.models.devices import autocast_context, resolve_device
from mhp.models.network import MHParserNetwork
from mhp.serialization.metadata import NetworkSpec
from mhp.training.criteria import Criterion
from mhp.training.dataset import TrainingDataset
from mhp.training.preparation import SourcesFile, TrainingSetBuilder
from mhp.training.sources import TrainingSet
from mhp.training.trainer import MIN_STEPS_TO_COMPILE, Trainer
from presets.overrides import apply_overrides, read_preset

IMAGE_COUNT = 32


def main(root: Path) -> None:
    """Time the preset `bundled` at one crop size; on a CPU, with a smaller crop and batch."""
    device, overrides = resolve_device(), read_preset("bundled")
    is_cuda = device.type == "cuda"
    crop_size, batch_size = (448, 32) if is_cuda else (224, 8)
    overrides |= {
        "pretrain.crop": crop_size,
        "pretrain.batch_size": batch_size,
        "pretrain.epochs": MIN_STEPS_TO_COMPILE * batch_size / 8,  # for 8 images or more
    }
    params = Params.from_dict(apply_overrides(overrides, Path("bundled")), Path("bundled"))
    with TemporaryDirectory() as directory:
        trainer = create_trainer(prepare_data(root, params, Path(directory)), params, device)
        batches = trainer.load_training_batches()
        trainer.run_step(batches)
        images = next(batches).images

        def run_network() -> None:
            with autocast_context(device):
                outputs = trainer.network(images)
            torch.stack([output.sum() for output in outputs]).sum().backward()
            trainer.optimizer.zero_grad()

        # The warm-up drains the batches that the loader has prefetched.
        counts = (4 * get_thread_count(), 100) if is_cuda else (0, 3)
        bare = measure_seconds(run_network, device, *counts)
        step = measure_seconds(lambda: trainer.run_step(batches), device, *counts)
    name = torch.cuda.get_device_name() if is_cuda else "CPU"
    print(
        f"{name}, {batch_size} crops of {crop_size} pixels: a step takes {1000 * step:,.1f} ms, "
        f"{step / bare:.2f}x the bare forward and backward passes ({1000 * bare:,.1f} ms)"
    )


def measure_seconds(
    function: Callable[[], object], device: torch.device, warmup_count: int, repeat_count: int
) -> float:
    """The mean time of a call, without synchronizing the device between calls."""
    for count in (warmup_count, repeat_count):
        start = time.perf_counter()
        for _ in range(count):
            function()
        if device.type == "cuda":
            torch.cuda.synchronize()
    return (time.perf_counter() - start) / repeat_count


def prepare_data(root: Path, params: Params, directory: Path) -> TrainingSet:
    """Some of the data set's images, with a second head beside that of their classes."""
    dataset, graphs = find_dataset(root), GraphStore(directory, directory)
    records = next(iter(dataset.splits.values()))[:IMAGE_COUNT]
    records = [replace(record, digest=compute_hash([record.id])) for record in records]
    dataset.splits = {"train": records, "tune": []}

    def write_graph(record: ImageRecord) -> None:
        image, truth = read_image(dataset.root / record.image), read_ground_truth(dataset, record)
        nodes = graphs.create_superpixels(record, image, params.input_size, params.superpixels)
        graphs.write_targets(record, Targets.from_ground_truth(truth, nodes, params.input_size))

    map_with_progress(write_graph, records, "graphs")
    clothes = SourcesFile.read(params.sources, root).heads["clothes-fine"]
    file = SourcesFile(heads={"parts": dataset.class_names, "clothes-fine": clothes})
    builder = TrainingSetBuilder(dataset, graphs, params.input_size, params.superpixels)
    return builder.build(file, directory)


def create_trainer(data: TrainingSet, params: Params, device: torch.device) -> Trainer:
    spec = NetworkSpec(
        backbone=describe_backbone(params.model.backbone, params.model.tuned_blocks)[0],
        heads=data.heads,
        atrous_rates=(1, 2, 4),
        **params.model.model_dump(include={"width", "decoder", "embedding_size", "theta"}),
    )
    network = MHParserNetwork(spec, params.pretrain.drop_path)
    dataset = TrainingDataset(data, params.augment, params.input_size, spec.backbone)
    return Trainer(network, Criterion(spec, params.loss), dataset, params.pretrain, device)


if __name__ == "__main__":
    with exit_on_input_error():
        main(Path(sys.argv[1]))
