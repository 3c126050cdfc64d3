"""The schema of a model file's header. It is independent of `params.yaml`.

A change here needs a default that keeps the results of stored models, or a migration.
"""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from mhp.core.config import BaseConfig, Fraction, Side
from mhp.core.errors import InputError
from mhp.core.labels import LabelMapping

DEFAULT_HEAD = "parts"  # the head of a network that is trained on one class list


class HubWeights(BaseConfig):
    """A `model.safetensors` on the Hugging Face hub."""

    repository: str
    revision: str | None = None
    sha256: str | None = None


class BackboneSpec(BaseConfig):
    name: str  # a timm architecture, or "small"
    options: dict[str, bool | int]  # keyword arguments of `timm.create_model`
    out_indices: tuple[int, ...]
    stride: PositiveInt
    size_multiple: PositiveInt  # of the input's height and width
    mean: tuple[float, float, float]  # in 8-bit levels
    std: tuple[float, float, float]
    tuned_blocks: NonNegativeInt | Literal["all"]
    hub_weights: HubWeights | None  # supplies the tensors that the file omits


class NetworkSpec(BaseConfig):
    backbone: BackboneSpec
    heads: dict[str, tuple[str, ...]]  # the class names of each softmax, in channel order
    width: PositiveInt
    atrous_rates: tuple[int, ...]
    decoder: bool
    embedding_size: PositiveInt
    theta: PositiveFloat

    @property
    def class_count(self) -> int:
        return sum(map(len, self.heads.values()))

    def get_channels(self, head: str) -> slice:
        """The channels of `head` in the logits."""
        sizes, index = list(map(len, self.heads.values())), list(self.heads).index(head)
        return slice(sum(sizes[:index]), sum(sizes[: index + 1]))


class LabelSet(BaseConfig):
    """Output classes, each the sum of some classes of one head."""

    head: str
    classes: tuple[str, ...]
    groups: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # see `LabelMapping`

    def build_mapping(self, network: NetworkSpec) -> LabelMapping:
        return LabelMapping.from_groups(network.heads[self.head], self.classes, self.groups)


class SuperpixelSettings(BaseConfig):
    count: Annotated[int, Field(ge=2, le=10_000)]
    size: Side
    compactness: PositiveFloat
    iterations: PositiveInt


class GroupingSettings(BaseConfig):
    count: Literal["regressed", "spectrum", "modes"]
    eigenvalue: Fraction
    by_pixel: bool
    min_part_iou: Fraction


class ScorerWeights(BaseConfig):
    """A linear model of the logit of a person's overlap with the ground truth."""

    bias: float = 0
    confidence: float = 0
    expected_overlap: float = 0
    log_area: float = 0
    class_count: float = 0
    spread: float = 0


class KernelWeights(BaseConfig):
    """The weights of Eq. 18. The CRF on parts has no feature kernel."""

    feature: NonNegativeFloat = 0
    bilateral: NonNegativeFloat = 0
    spatial: NonNegativeFloat = 0


class CrfWeights(BaseConfig):
    parts: KernelWeights = KernelWeights()
    persons: KernelWeights = KernelWeights()


class CrfSettings(BaseConfig):
    iterations: PositiveInt
    bilateral_position: PositiveFloat
    bilateral_color: PositiveFloat
    spatial_position: PositiveFloat


class InferenceSettings(BaseConfig):
    """The parameters that turn the network's outputs into a `Parsing`."""

    input_size: Side
    superpixels: SuperpixelSettings
    grouping: GroupingSettings
    crf: CrfSettings
    crf_weights: CrfWeights = CrfWeights()
    count_scale: PositiveFloat = 1  # corrects the bias of the regressed count
    scorer: ScorerWeights = ScorerWeights()
    min_score: Fraction = 0
    min_top_score: Fraction = 0  # an image whose best score is lower shows nobody
    second_pass: bool = False  # whether the quality `balanced` adds tiles and crops
    outline_color_sigma: PositiveFloat | None = None  # None: outlines ignore the image's edges
    label_sets: dict[str, LabelSet] = Field(default_factory=dict)  # in addition to the heads


class ModelMetadata(BaseConfig):
    network: NetworkSpec
    inference: InferenceSettings | None = None  # None in training weights

    @property
    def label_sets(self) -> dict[str, LabelSet]:
        """The first is the default output, and the one on which people are grouped and scored."""
        heads = {name: LabelSet(head=name, classes=c) for name, c in self.network.heads.items()}
        declared = self.inference.label_sets if self.inference else {}
        return declared | {name: head for name, head in heads.items() if name not in declared}

    def get_label_set(self, name: str | None = None) -> LabelSet:
        label_sets = self.label_sets
        if name is not None and name not in label_sets:
            raise InputError(f"no label set {name!r}; this model has {', '.join(label_sets)}")
        return label_sets[name or next(iter(label_sets))]
