"""The data and the initial network that the training stages share."""

from typing import Any

from mhp.core.config import read_param
from mhp.core.errors import InputError
from mhp.models.config import ModelConfig
from mhp.models.initialization import initialize_network
from mhp.models.network import MHParserNetwork
from mhp.training.config import AugmentConfig, OptionalText, TrainingConfig
from mhp.training.dataset import TrainingDataset
from mhp.training.sources import INDEX_FILE, TrainingSet
from stages import paths


def read_training_set() -> TrainingSet:
    """The sources, with the teacher's pseudo-labels if it ran."""
    is_distilled = (paths.PSEUDO_LABELS / INDEX_FILE).exists()
    data = TrainingSet.read(paths.PSEUDO_LABELS if is_distilled else paths.SOURCES)
    for source in data.sources:
        if not source.records:
            raise InputError(f"{source.root}: no labels; set teacher.run, or remove this source")
    return data


def read_baseline_config() -> TrainingConfig:
    """The schedule of `pretrain`, with as many epochs as MH-Parser's two trainings have."""
    pretrain, finetune = (read_param(name, TrainingConfig) for name in ("pretrain", "finetune"))
    return pretrain.replace(epochs=pretrain.epochs + finetune.epochs)


def create_network(data: TrainingSet, config: TrainingConfig) -> MHParserNetwork:
    model, start_from = read_param("model", ModelConfig), read_param("start_from", OptionalText)
    return initialize_network(model, start_from, data.heads, config.seed, config.drop_path)


def create_dataset(
    data: TrainingSet,
    network: MHParserNetwork,
    dataset_type: type[TrainingDataset] = TrainingDataset,
    **augment_overrides: Any,
) -> TrainingDataset:
    config = read_param("augment", AugmentConfig).replace(**augment_overrides)
    return dataset_type(data, config, read_param("input_size", int), network.spec.backbone)
