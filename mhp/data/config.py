"""The sections `scenes` and `data` of `params.yaml`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from mhp.core.config import BaseConfig, Side


class ScenesConfig(BaseConfig):
    train: PositiveInt
    val: PositiveInt
    test: NonNegativeInt
    size: Side
    seed: NonNegativeInt


class DataConfig(BaseConfig):
    root: Path
    tune_share: Annotated[float, Field(gt=0, lt=1)]
    seed: NonNegativeInt
