"""The section `superpixels` of `params.yaml`."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from mhp.core.config import BaseConfig, Side


class SuperpixelConfig(BaseConfig):
    count: Annotated[int, Field(ge=2, le=10_000)]
    size: Side
    compactness: PositiveFloat
    iterations: PositiveInt
