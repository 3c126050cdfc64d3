"""Fine-tune the pretrained network: `gan` with all of Eq. 13, `l2_longer` without the GAN term."""

import sys
from collections.abc import Callable

import torch

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.models.config import DiscriminatorConfig
from mhp.models.network import MHParserNetwork
from mhp.serialization.metadata import NetworkSpec
from mhp.serialization.model_file import ModelFile
from mhp.training.config import LossConfig, TrainingConfig
from mhp.training.criteria import Criterion, GraphGanCriterion
from mhp.training.distributed import distributed_context
from mhp.training.run import train_network
from stages import paths
from stages.training_data import create_dataset, read_training_set

CriterionFactory = Callable[[NetworkSpec, LossConfig], Criterion]


def finetune_network(module: str, run: str, create_criterion: CriterionFactory) -> None:
    """Train the run `run`. A user's stage passes its `module` name and a `Criterion` subclass."""
    with distributed_context(module) as device:
        config = read_param("finetune", TrainingConfig)
        model = ModelFile.read(paths.weights("l2"))
        network = MHParserNetwork.from_model_file(model, config.drop_path)
        torch.manual_seed(config.seed)
        criterion = create_criterion(network.spec, read_param("loss", LossConfig))
        dataset = create_dataset(read_training_set(), network)
        train_network(network, criterion, dataset, config, device, paths.training(run))


def create_gan_criterion(spec: NetworkSpec, config: LossConfig) -> Criterion:
    discriminator = read_param("discriminator", DiscriminatorConfig)
    return GraphGanCriterion(spec, config, discriminator, read_param("lambda", float))


def main() -> None:
    run = sys.argv[1]
    finetune_network("stages.finetune", run, create_gan_criterion if run == "gan" else Criterion)


if __name__ == "__main__":
    with exit_on_input_error():
        main()
