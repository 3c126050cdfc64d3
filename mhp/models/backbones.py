"""The representation learner of section 4.1: any timm model, or a small CNN."""

import inspect
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from mhp.core.errors import InputError
from mhp.models.layers import Residual, build_conv_block
from mhp.serialization.metadata import BackboneSpec

SMALL = "small"
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
MAX_STRIDE = 16  # coarser stages are upsampled to this stride
# Constructor arguments that lift a transformer's fixed input size, where it has them.
DYNAMIC_SIZE_OPTIONS = {"dynamic_img_size": True, "strict_img_size": False}


class SmallCnn(nn.Sequential):
    """A backbone for generated scenes, with the part of timm's interface that `Backbone` uses."""

    def __init__(self) -> None:
        super().__init__(
            nn.Sequential(nn.Conv2d(3, 16, 4, stride=2, padding=1), nn.ReLU()),
            build_conv_block(16, 32, stride=2),
            Residual(32),
            build_conv_block(32, 64, stride=2),
            Residual(64),
        )
        self.feature_info = [
            {"num_chs": channels, "reduction": channels // 8} for channels in (32, 32, 64, 64)
        ]

    def forward_intermediates(self, pixels: Tensor, **_: Any) -> list[Tensor]:
        return [self(pixels)]


class Backbone(nn.Module):
    """Normalized (B, 3, H, W) images to (B, `channel_count`, H / stride, W / stride) features."""

    def __init__(self, spec: BackboneSpec, drop_path: float = 0) -> None:
        super().__init__()
        self.spec = spec
        self.model = _create_model(spec.name, spec.options, drop_path)
        self.channel_count = sum(self.model.feature_info[i]["num_chs"] for i in spec.out_indices)
        if spec.tuned_blocks != "all":
            blocks = self.group_parameters()[1:]
            if spec.tuned_blocks > len(blocks):
                raise InputError(
                    f"model.tuned_blocks is {spec.tuned_blocks}, "
                    f"but {spec.name} has {len(blocks)} blocks"
                )
            self.requires_grad_(False)
            for block in blocks[len(blocks) - spec.tuned_blocks :]:
                nn.ParameterList(block).requires_grad_(True)
        self.train()

    def forward(self, pixels: Tensor) -> Tensor:
        first, *others = self.model.forward_intermediates(
            pixels, indices=list(self.spec.out_indices), norm=True, intermediates_only=True
        )
        if self.spec.size_multiple != self.spec.stride:
            others = [functional.interpolate(m, first.shape[2:], mode="bilinear") for m in others]
        return torch.cat([first, *others], dim=1)

    def train(self, mode: bool = True) -> Self:
        """Batch statistics stay frozen, so an update does not depend on how a batch is sharded."""
        super().train(mode and self.spec.tuned_blocks != 0)
        for module in self.modules():
            if isinstance(module, nn.modules.batchnorm._BatchNorm):
                module.eval()
        return self

    def group_parameters(self) -> list[list[nn.Parameter]]:
        """The parameters of the stem, and then of each block. A final norm joins the last block."""
        if isinstance(self.model, SmallCnn):
            return [list(layer.parameters()) for layer in self.model]
        from timm.models import group_parameters

        groups: list[list[nn.Parameter]] = []
        matcher = self.model.group_matcher(coarse=False)
        for group in group_parameters(self.model, matcher, return_values=True).values():
            if groups and all(parameter.ndim == 1 for parameter in group):
                groups[-1] += group
            else:
                groups.append(group)
        return groups


def resolve_backbone_name(name: str) -> str:
    """The timm name, with its pretrained tag, for a value of `model.trunk`."""
    if name.startswith("dinov2_"):
        return f"vit_{name.removeprefix('dinov2_')}_patch14_dinov2.lvd142m"
    return f"{name}.tv_in1k" if _is_paper_resnet(name) else name


def describe_backbone(
    name: str, tuned_blocks: int | Literal["all"]
) -> tuple[BackboneSpec, str | None]:
    """The spec for a value of `model.trunk`, and the hub repository of its pretrained weights."""
    name = resolve_backbone_name(name)
    architecture = name.partition(".")[0]
    options: dict[str, bool | int] = {"output_stride": 8} if _is_paper_resnet(architecture) else {}
    with torch.device("meta"):
        model = _create_model(name, options)
    if not (hasattr(model, "forward_intermediates") and hasattr(model, "feature_info")):
        raise InputError(f"model.trunk is {name!r}, for which timm gives no intermediate features")
    accepted = inspect.signature(type(model)).parameters
    options |= [option for option in DYNAMIC_SIZE_OPTIONS.items() if option[0] in accepted][:1]

    reductions = [stage["reduction"] for stage in model.feature_info]
    stride, depth = min(reductions[-1], MAX_STRIDE), len(reductions)
    if len(set(reductions)) == 1:  # a plain transformer
        stride, out_indices = reductions[0], [depth // 2 - 1, depth * 3 // 4 - 1, depth - 1]
    else:
        first = max(index for index, reduction in enumerate(reductions) if reduction <= stride)
        stride, out_indices = reductions[first], list(range(first, depth))
    pretrained = getattr(model, "pretrained_cfg", {})
    spec = BackboneSpec(
        name=architecture,
        options=options,
        out_indices=tuple(out_indices),
        stride=stride,
        size_multiple=reductions[-1],
        mean=tuple(round(255 * value) for value in pretrained.get("mean", IMAGENET_MEAN)),
        std=tuple(round(255 * value, 1) for value in pretrained.get("std", IMAGENET_STD)),
        tuned_blocks=tuned_blocks,
        hub_weights=None,
    )
    return spec, pretrained.get("hf_hub_id")


def _is_paper_resnet(name: str) -> bool:
    return name in (f"resnet{depth}" for depth in (18, 34, 50, 101, 152))


def _create_model(name: str, options: dict[str, Any], drop_path: float = 0) -> Any:
    if name == SMALL:
        return SmallCnn()
    import timm  # slow to import, and unused by the default pipeline

    if not timm.is_model(name) or ":" in name:
        raise InputError(f"model.trunk is {name!r}; expected {SMALL!r} or the name of a timm model")
    model: Any = timm.create_model(name, num_classes=0, drop_path_rate=drop_path or None, **options)
    if "output_stride" in options:  # DeepLab also dilates the first block of a stage; timm does not
        for stage, dilation in ((model.layer3, 2), (model.layer4, 4)):
            for module in stage.modules():
                if isinstance(module, nn.Conv2d) and module.kernel_size == (3, 3):
                    module.dilation = module.padding = (dilation, dilation)
    return model
