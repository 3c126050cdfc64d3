import copy

import pytest
import torch
import torchvision

from mhp.core.errors import InputError
from mhp.models.backbones import Backbone, describe_backbone


def build_backbone(name, tuned_blocks="all", **options):
    return Backbone(describe_backbone(name, tuned_blocks)[0], **options)


@pytest.mark.parametrize(
    ("name", "stride", "size_multiple"),
    [
        ("small", 8, 8),
        ("resnet18", 8, 8),
        ("dinov2_small", 14, 14),
        ("convnext_atto", 16, 32),
        ("mobilenetv3_small_050", 16, 32),
        ("swin_tiny_patch4_window7_224", 16, 32),
    ],
)
@torch.no_grad()
def test_backbone_has_the_declared_shape_at_any_size(name, stride, size_multiple):
    backbone = build_backbone(name).eval()
    assert (backbone.spec.stride, backbone.spec.size_multiple) == (stride, size_multiple)
    height, width = 2 * size_multiple, 3 * size_multiple
    features = backbone(torch.zeros(1, 3, height, width))
    assert features.shape == (1, backbone.channel_count, height // stride, width // stride)


@torch.no_grad()
def test_resnet_equals_dilated_torchvision_model():
    reference = torchvision.models.resnet18().eval()
    for stage, dilation in ((reference.layer3, 2), (reference.layer4, 4)):
        for conv in (m for m in stage.modules() if isinstance(m, torch.nn.Conv2d)):
            conv.stride = (1, 1)
            if conv.kernel_size == (3, 3):
                conv.dilation = conv.padding = (dilation, dilation)
    backbone, pixels = build_backbone("resnet18"), torch.randn(1, 3, 48, 64)
    backbone.model.load_state_dict(reference.state_dict(), strict=False)
    expected = torch.nn.Sequential(*list(reference.children())[:-2])(pixels)
    assert torch.allclose(backbone(pixels), expected, atol=1e-4)


def test_only_the_last_blocks_are_tuned():
    parameters = build_backbone("vit_tiny_patch16_224", 2).model.named_parameters()
    tuned = {".".join(name.split(".")[:2]) for name, p in parameters if p.requires_grad}
    assert tuned == {"blocks.10", "blocks.11", "norm.weight", "norm.bias"}
    with pytest.raises(InputError, match="tuned_blocks is 5, but small has 4 blocks"):
        build_backbone("small", 5)


@torch.no_grad()
def test_drop_path_follows_the_mode_and_batch_statistics_stay_frozen():
    backbone, pixels = build_backbone("resnet18", drop_path=0.5), torch.randn(8, 3, 16, 16)
    for parameter in backbone.parameters():
        parameter.add_(0.01)  # timm initializes the residual branches to zero
    buffers = [buffer.clone() for buffer in backbone.buffers()]
    assert not torch.equal(backbone.train()(pixels), backbone(pixels))
    assert torch.equal(backbone.eval()(pixels), backbone(pixels))
    assert all(map(torch.equal, buffers, backbone.buffers()))


@torch.no_grad()
def test_deep_copy_is_independent():
    backbone, pixels = build_backbone("small"), torch.randn(1, 3, 16, 16)
    clone, expected = copy.deepcopy(backbone), backbone(pixels)
    next(backbone.parameters()).zero_()
    assert torch.equal(clone(pixels), expected)


@pytest.mark.parametrize("name", ["vgg", "hf-hub:timm/resnet18.a1_in1k"])
def test_unusable_name_is_refused(name):
    with pytest.raises(InputError, match=r"^model\.trunk is"):
        describe_backbone(name, "all")
