"""The sections of `params.yaml` that training reads."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from mhp.core.config import BaseConfig, Fraction, Side
from mhp.models.config import ModelConfig

OptionalPath: Any = Path | None  # `Any` lets a union pass as the type in `read_param`
OptionalText: Any = str | None
UnitInterval = Annotated[float, Field(ge=0, le=1)]


class AugmentConfig(BaseConfig):
    min_scale: PositiveFloat
    max_scale: PositiveFloat
    paste: UnitInterval
    views: NonNegativeInt
    mosaic: UnitInterval = 0
    color: UnitInterval = 0
    rotation: Annotated[float, Field(ge=0, le=180)] = 0
    zoom: UnitInterval = 0
    trim: bool = False
    pixel_nodes: bool = False


class LossConfig(BaseConfig):
    overlap: NonNegativeFloat
    affinity: NonNegativeFloat
    separation: NonNegativeFloat
    count: NonNegativeFloat
    balance: UnitInterval
    max_nodes: Annotated[int, Field(ge=2)]


class TrainingConfig(BaseConfig):
    seed: NonNegativeInt
    epochs: PositiveFloat
    batch_size: PositiveInt
    crop: Side | Annotated[list[Side], Field(min_length=1)]
    learning_rate: PositiveFloat
    trunk_rate: PositiveFloat
    separation_from: Fraction
    checks: NonNegativeInt
    layer_decay: Annotated[float, Field(gt=0, le=1)] = 1
    drop_path: Fraction = 0
    accumulation: PositiveInt = 1

    @property
    def crop_sizes(self) -> list[int]:
        return self.crop if isinstance(self.crop, list) else [self.crop]


class DiscriminativeConfig(BaseConfig):
    run: bool
    weight: PositiveFloat


class SwitchConfig(BaseConfig):
    """The key `run` of an optional stage's section."""

    model_config = ConfigDict(extra="ignore")
    run: bool


class TeacherConfig(BaseConfig):
    run: bool
    model: ModelConfig
    training: TrainingConfig
