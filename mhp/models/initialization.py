"""The network at the start of training: a pretrained backbone, or a trained model."""

from pathlib import Path

import torch

from mhp.core.errors import InputError
from mhp.core.labels import remove_side
from mhp.models.backbones import describe_backbone
from mhp.models.config import ModelConfig
from mhp.models.network import MHParserNetwork, load_weights
from mhp.serialization.hub import download_weights, find_hub_weights, read_weights
from mhp.serialization.metadata import NetworkSpec
from mhp.serialization.model_file import ModelFile, find_model

Heads = dict[str, tuple[str, ...]]


def initialize_network(
    config: ModelConfig, start_from: str | None, heads: Heads, seed: int, drop_path: float = 0
) -> MHParserNetwork:
    torch.manual_seed(seed)
    if start_from is None:
        return _initialize_from_backbone(config, heads, drop_path)
    return _initialize_from_model(config, start_from, heads, drop_path)


def _initialize_from_backbone(
    config: ModelConfig, heads: Heads, drop_path: float
) -> MHParserNetwork:
    backbone, repository = describe_backbone(config.backbone, config.tuned_blocks)
    path = None
    if config.weights.startswith("hf:"):
        repository = config.weights.removeprefix("hf:")
    elif config.weights != "pretrained":
        path, repository = Path(config.weights), None
    if repository:
        path, hub_weights = download_weights(find_hub_weights(repository))
        backbone = backbone.replace(hub_weights=hub_weights)
    if path is None and config.tuned_blocks != "all":
        raise InputError(
            f"model.tuned_blocks is {config.tuned_blocks}, but trunk {config.backbone!r} has no "
            "pretrained weights; expected 'all'"
        )
    spec = NetworkSpec(
        backbone=backbone,
        heads=heads,
        # DeepLab's rates need a dilated backbone's fine grid.
        atrous_rates=(6, 12, 18, 24) if "output_stride" in backbone.options else (1, 2, 4),
        **config.model_dump(include={"width", "decoder", "embedding_size", "theta"}),
    )
    network = MHParserNetwork(spec, drop_path)
    if path:
        error_prefix = f"model.weights: {config.weights} does not fit {config.backbone}"
        load_weights(network.backbone.model, read_weights(path, "model.weights"), error_prefix)
    return network


def _initialize_from_model(
    config: ModelConfig, start_from: str, heads: Heads, drop_path: float
) -> MHParserNetwork:
    """The file fixes the architecture, which can gain a decoder. `config` sets the rest."""
    model = ModelFile.read(find_model(start_from))
    source = model.metadata.network
    is_pretrained = source.backbone.tuned_blocks == 0  # only then does the hub have its weights
    backbone = source.backbone.replace(
        tuned_blocks=config.tuned_blocks,
        hub_weights=source.backbone.hub_weights if is_pretrained else None,
    )
    decoder = source.decoder or config.decoder
    spec = source.replace(backbone=backbone, heads=heads, decoder=decoder, theta=config.theta)
    network = MHParserNetwork(spec, drop_path)

    preferred = getattr(model.metadata.label_sets.get(start_from), "head", None)
    channels = _match_channels(source, spec, preferred)
    weights, state = MHParserNetwork.from_model_file(model).state_dict(), network.state_dict()
    for name in [name for name in weights if name.startswith(MHParserNetwork.CLASS_LAYERS)]:
        trained, weights[name] = weights[name], state[name]
        for channel, source_channels in channels.items():
            weights[name][channel] = trained[source_channels].mean(dim=0)
        weights[name][spec.class_count :] = trained[source.class_count :]  # the decoder's F
    network.load_state_dict(state | weights)
    return network


def _match_channels(
    source: NetworkSpec, target: NetworkSpec, preferred_head: str | None
) -> dict[int, list[int]]:
    """For each target class that `source` has, with or without sides, its source channels.

    Logits are comparable within one softmax only, so each head inherits from a single head.
    """
    channels: dict[int, list[int]] = {}
    for head, names in target.heads.items():
        candidates = [
            {
                target.get_channels(head).start + index: matches
                for index, name in enumerate(names)
                if (matches := _find_channels(source, source_head, name, index == 0))
            }
            for source_head in sorted(source.heads, key=lambda name: name != preferred_head)
        ]
        best_match = max(candidates, key=len)
        channels |= best_match
    return channels


def _find_channels(spec: NetworkSpec, head: str, name: str, is_background: bool) -> list[int]:
    names = dict(enumerate(spec.heads[head], spec.get_channels(head).start))
    if is_background:
        return [min(names)]
    return [channel for channel, other in names.items() if name in (other, remove_side(other))]
