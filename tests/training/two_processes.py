"""The update of one Graph-GAN step. `test_distributed` runs this alone and under torchrun."""

import sys
from pathlib import Path

import torch

from mhp.training.distributed import distributed_context, gather, get_rank, shard_items
from mhp.training.sources import TrainingSet
from tests.training.helpers import FULL_AUGMENT, SHORT, create_trainer, flatten_parameters


def compute_update(data, backbone, accumulation=1):
    """Plain gradient descent replaces Adam, which would hide a wrong scale."""
    config = SHORT.replace(batch_size=5, accumulation=accumulation, drop_path=0.5, trunk_rate=0.01)
    trainer = create_trainer(data, config, augment=FULL_AUGMENT, gan_weight=0.5, backbone=backbone)
    keys = ("params", "component", "initial_lr")
    groups = [{key: group[key] for key in keys} for group in trainer.optimizer.param_groups]
    trainer.optimizer = torch.optim.SGD(groups)
    before = flatten_parameters(trainer.modules)
    losses = trainer.run_step(trainer.load_training_batches())
    update = flatten_parameters(trainer.modules) - before
    return update, {name: loss.item() for name, loss in losses.items()}


if __name__ == "__main__":
    with distributed_context("tests.training.two_processes"):
        directory = Path(sys.argv[1])
        result = (
            compute_update(TrainingSet.read(directory), "vit", 2),
            gather(shard_items(range(5))),
        )
        if get_rank() == 0:
            torch.save(result, directory / "result.pt")
