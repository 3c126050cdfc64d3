"""Train the network with Eq. 1 and Eq. 11: Table 2's "Baseline L2", and distillation's student."""

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.training.config import LossConfig, TrainingConfig
from mhp.training.criteria import Criterion
from mhp.training.distributed import distributed_context
from mhp.training.run import train_network
from stages import paths
from stages.training_data import create_dataset, create_network, read_training_set


def main() -> None:
    with distributed_context("stages.pretrain") as device:
        data, config = read_training_set(), read_param("pretrain", TrainingConfig)
        network = create_network(data, config)
        criterion = Criterion(network.spec, read_param("loss", LossConfig))
        dataset = create_dataset(data, network)
        train_network(network, criterion, dataset, config, device, paths.training("l2"))


if __name__ == "__main__":
    with exit_on_input_error():
        main()
