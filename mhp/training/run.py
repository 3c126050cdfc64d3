"""A whole training run: resume it if it was interrupted, and write its results."""

from pathlib import Path

import torch

from mhp.core.files import compute_hash, write_csv
from mhp.models.network import MHParserNetwork
from mhp.training.config import TrainingConfig
from mhp.training.criteria import Criterion
from mhp.training.curves import open_curves
from mhp.training.dataset import TrainingDataset
from mhp.training.distributed import get_rank
from mhp.training.scratch import compute_weights_hash, find_source_files, lock_resume_directory
from mhp.training.trainer import Trainer


def train_network(
    network: MHParserNetwork,
    criterion: Criterion,
    dataset: TrainingDataset,
    config: TrainingConfig,
    device: torch.device,
    output_directory: Path,
) -> None:
    """Write `weights.safetensors` (the best on the tune split), the CSV files and `live/`."""
    # A criterion's settings are its attributes that do not belong to `nn.Module`.
    attributes = {name: value for name, value in vars(criterion).items() if name[0] != "_"}
    settings = [type(criterion), attributes, config, type(dataset), dataset.config]
    weights = [*network.state_dict().values(), *criterion.state_dict().values()]
    fingerprint = compute_hash(
        [
            repr([*settings, dataset.input_size]),
            compute_weights_hash(weights),
            dataset.data.compute_fingerprint(),
            *find_source_files("mhp", "stages", "__main__", type(criterion).__module__),
        ]
    )
    with lock_resume_directory(fingerprint) as directory:
        trainer = Trainer(network, criterion, dataset, config, device)
        with open_curves(output_directory / "live") as log_row:
            trainer.run(directory / "checkpoint.pt", log_row)
        if get_rank() == 0:
            network.to_model_file().write(output_directory / "weights.safetensors")
            write_csv(output_directory / "losses.csv", trainer.state.loss_history)
            write_csv(output_directory / "checks.csv", trainer.state.validation_history)
