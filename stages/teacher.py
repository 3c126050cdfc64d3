"""Train the teacher for distillation, on the sources' own labels."""

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from mhp.training.config import LossConfig, TeacherConfig
from stages import paths


def main() -> None:
    config, output_directory = read_param("teacher", TeacherConfig), paths.training("teacher")
    output_directory.mkdir(parents=True, exist_ok=True)
    if not config.run:
        return
    # Importing torch takes seconds, which a stage that is switched off must not cost.
    from mhp.models.initialization import initialize_network
    from mhp.training.criteria import Criterion
    from mhp.training.distributed import distributed_context
    from mhp.training.run import train_network
    from mhp.training.sources import TrainingSet
    from stages.training_data import create_dataset

    with distributed_context("stages.teacher") as device:
        data, training = TrainingSet.read(paths.SOURCES), config.training
        network = initialize_network(
            config.model, None, data.heads, training.seed, training.drop_path
        )
        criterion = Criterion(network.spec, read_param("loss", LossConfig))
        dataset = create_dataset(data, network)
        train_network(network, criterion, dataset, training, device, output_directory)


if __name__ == "__main__":
    with exit_on_input_error():
        main()
