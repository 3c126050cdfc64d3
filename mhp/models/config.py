"""The sections `model` and `discriminator` of `params.yaml`."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from mhp.core.config import BaseConfig


class ModelConfig(BaseConfig):
    backbone: str = Field(alias="trunk")
    weights: str
    tuned_blocks: NonNegativeInt | Literal["all"]
    width: Annotated[int, Field(ge=16, le=1024, multiple_of=4)]
    decoder: bool
    embedding_size: Annotated[int, Field(ge=2, le=16)]
    theta: PositiveFloat


class DiscriminatorConfig(BaseConfig):
    width: PositiveInt
    layers: PositiveInt
    learning_rate: PositiveFloat
    softening: Annotated[float, Field(ge=0, le=0.5)]
