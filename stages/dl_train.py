"""Train Table 1's DL, for as many epochs as MH-Parser's two trainings have together."""

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.training.config import DiscriminativeConfig, LossConfig
from stages import paths


def main() -> None:
    dl, output_directory = read_param("dl", DiscriminativeConfig), paths.training("dl")
    output_directory.mkdir(parents=True, exist_ok=True)
    if not dl.run:
        return
    # Importing torch takes seconds, which a stage that is switched off must not cost.
    from mhp.training.discriminative import DiscriminativeCriterion
    from mhp.training.distributed import distributed_context
    from mhp.training.run import train_network
    from stages.training_data import (
        create_dataset,
        create_network,
        read_baseline_config,
        read_training_set,
    )

    with distributed_context("stages.dl_train") as device:
        data, config = read_training_set(), read_baseline_config()
        network = create_network(data, config)
        criterion = DiscriminativeCriterion(network.spec, read_param("loss", LossConfig), dl.weight)
        dataset = create_dataset(data, network)
        train_network(network, criterion, dataset, config, device, output_directory)


if __name__ == "__main__":
    with exit_on_input_error():
        main()
