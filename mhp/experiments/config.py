"""The sections of `params.yaml` that experiments read, and the schema of the whole file."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from mhp.core.config import PARAMS_FILE, BaseConfig, Fraction, Side, read_yaml
from mhp.data.config import DataConfig, ScenesConfig
from mhp.graph.config import SuperpixelConfig
from mhp.models.config import DiscriminatorConfig, ModelConfig
from mhp.serialization.metadata import CrfSettings, GroupingSettings
from mhp.training.config import (
    AugmentConfig,
    DiscriminativeConfig,
    LossConfig,
    TeacherConfig,
    TrainingConfig,
)

Candidates = Annotated[list[NonNegativeFloat], Field(min_length=1)]


class CrfConfig(BaseConfig):
    engine: Literal["mhp", "pydensecrf"]
    iterations: PositiveInt
    bilateral_position: Annotated[float, Field(ge=4)]
    bilateral_color: Annotated[float, Field(ge=1, alias="bilateral_colour")]
    spatial_position: Annotated[float, Field(ge=2)]

    def to_settings(self) -> CrfSettings:
        """The part that a model file stores."""
        return CrfSettings(**self.model_dump(exclude={"engine"}))


class SearchConfig(BaseConfig):
    feature: Candidates
    bilateral: Candidates
    spatial: Candidates
    max_images: PositiveInt = Field(alias="photos")


class OutputConfig(BaseConfig):
    min_score: Fraction
    min_top_score: Fraction
    outline_color_sigma: PositiveFloat | None


class DlSearchConfig(BaseConfig):
    bandwidth: Annotated[list[PositiveFloat], Field(min_length=1)]
    min_fraction: Annotated[list[Fraction], Field(min_length=1, alias="min_share")]


class MaskRcnnConfig(BaseConfig):
    run: bool
    weights: str


class DetectParseConfig(BaseConfig):
    run: bool
    detector: str


class Params(BaseConfig):
    """All of `params.yaml`. The stage `inputs` validates it; other stages read single entries."""

    gan_weight: NonNegativeFloat = Field(alias="lambda")
    input_size: Side
    start_from: str | None
    final_run: Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")]
    second_pass: bool
    label_sets: Path | None
    sources: Path | None
    scenes: ScenesConfig
    data: DataConfig
    superpixels: SuperpixelConfig
    model: ModelConfig
    augment: AugmentConfig
    loss: LossConfig
    teacher: TeacherConfig
    pretrain: TrainingConfig
    finetune: TrainingConfig
    discriminator: DiscriminatorConfig
    grouping: GroupingSettings
    crf: CrfConfig
    search: SearchConfig
    output: OutputConfig
    dl: DiscriminativeConfig
    dl_search: DlSearchConfig
    mask_rcnn: MaskRcnnConfig
    detect_parse: DetectParseConfig
    detections: Path
    idea: dict[str, float]

    @classmethod
    def load(cls, path: Path = PARAMS_FILE) -> Self:
        return cls.from_dict(read_yaml(path), path)
