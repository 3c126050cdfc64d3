import pytest
import torch
import torchvision
from safetensors.torch import save_file

from mhp.core.errors import InputError
from mhp.models.initialization import initialize_network
from mhp.models.network import MHParserNetwork
from mhp.serialization.model_file import ModelFile
from tests.models.factories import HEADS, build_config, sample_images


def write_model(directory, heads=HEADS, **changes):
    network = initialize_network(build_config(**changes), None, heads, seed=1)
    network.to_model_file().write(directory / "model.safetensors")
    return network, str(directory / "model.safetensors")


def test_weights_file_is_stored_in_the_model(tmp_path):
    source, path = torchvision.models.resnet18().state_dict(), tmp_path / "backbone.safetensors"
    save_file(source, path)
    options = {"trunk": "resnet18", "weights": str(path), "tuned_blocks": 1}
    write_model(tmp_path, **options)
    with pytest.raises(InputError, match="does not fit resnet34"):
        write_model(tmp_path, **options | {"trunk": "resnet34"})
    path.unlink()
    loaded = MHParserNetwork.from_model_file(ModelFile.read(tmp_path / "model.safetensors"))
    assert torch.equal(loaded.backbone.model.conv1.weight, source["conv1.weight"])
    assert str(tmp_path) not in loaded.spec.model_dump_json()
    with pytest.raises(InputError, match=r"backbone\.safetensors is no readable"):
        write_model(tmp_path, **options)


def test_random_backbone_is_never_frozen():
    with pytest.raises(InputError, match="has no pretrained weights"):
        initialize_network(build_config(tuned_blocks=0), None, HEADS, 0)


def test_start_from_applies_the_parameters_that_need_no_other_weights(tmp_path):
    source, path = write_model(tmp_path, decoder=False)
    config = build_config(decoder=True, tuned_blocks=1, theta=2, width=32)
    network = initialize_network(config, path, HEADS, 0)
    spec, state = network.spec, network.state_dict()
    assert (spec.decoder, spec.backbone.tuned_blocks, spec.theta, spec.width) == (True, 1, 2, 16)
    assert all(torch.equal(state[name], tensor) for name, tensor in source.state_dict().items())


@torch.no_grad()
def test_start_from_keeps_known_classes_of_the_best_matching_head(tmp_path):
    heads = {"a": ("background", "hat"), "b": ("background", "hat", "left-arm", "right-arm")}
    source, path = write_model(tmp_path, heads)
    network = initialize_network(build_config(), path, {"c": ("none", "arm", "vest", "hat")}, 0)
    before, after = source(sample_images()), network(sample_images())
    assert torch.allclose(after.logits[:, [0, 3]], before.logits[:, [2, 3]], atol=1e-5)
    assert torch.allclose(after.logits[:, 1], before.logits[:, 4:].mean(dim=1), atol=1e-5)
    assert torch.allclose(after.embedding, before.embedding, atol=1e-5)
