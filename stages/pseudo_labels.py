"""Let the teacher complete the partial labels and label the unlabeled images."""

from mhp.core.config import read_param
from mhp.core.errors import exit_on_input_error
from stages import paths


def main() -> None:
    paths.PSEUDO_LABELS.mkdir(parents=True, exist_ok=True)
    if not paths.weights("teacher").exists():  # teacher.run is false
        return
    # Importing torch takes seconds, which a stage that is switched off must not cost.
    from mhp.models.network import MHParserNetwork
    from mhp.serialization.model_file import ModelFile
    from mhp.training.distributed import distributed_context
    from mhp.training.pseudo_labels import PseudoLabeler
    from mhp.training.sources import TrainingSet

    with distributed_context("stages.pseudo_labels") as device:
        teacher = MHParserNetwork.from_model_file(ModelFile.read(paths.weights("teacher")))
        labeler = PseudoLabeler(teacher, read_param("input_size", int), device)
        data = labeler.label_training_set(TrainingSet.read(paths.SOURCES), paths.PSEUDO_LABELS)
        data.write(paths.PSEUDO_LABELS)


if __name__ == "__main__":
    with exit_on_input_error():
        main()
