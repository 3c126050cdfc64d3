"""Train Detect+Parse's single-person parser, with MH-Parser's backbone and budget."""

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.training.config import LossConfig, SwitchConfig
from stages import paths


def main() -> None:
    output_directory = paths.training("crop_parser")
    output_directory.mkdir(parents=True, exist_ok=True)
    if not read_param("detect_parse", SwitchConfig).run:
        return
    # Importing torch takes seconds, which a stage that is switched off must not cost.
    from mhp.training.criteria import Criterion
    from mhp.training.distributed import distributed_context
    from mhp.training.person_crops import PersonCropDataset
    from mhp.training.run import train_network
    from stages.training_data import (
        create_dataset,
        create_network,
        read_baseline_config,
        read_training_set,
    )

    with distributed_context("stages.crop_parser") as device:
        # Validation scores whole images, which this parser never sees.
        data, config = read_training_set(), read_baseline_config().replace(checks=0)
        network = create_network(data, config)
        loss = read_param("loss", LossConfig).replace(affinity=0, separation=0, count=0)
        criterion = Criterion(network.spec, loss)
        dataset = create_dataset(data, network, PersonCropDataset, paste=0, mosaic=0)
        train_network(network, criterion, dataset, config, device, output_directory)


if __name__ == "__main__":
    with exit_on_input_error():
        main()
