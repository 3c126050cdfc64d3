"""The optimizer, its learning rates, and compilation."""

from collections import defaultdict
from importlib.util import find_spec

import torch
from torch import nn

from mhp.models.network import MHParserNetwork
from mhp.training.config import TrainingConfig
from mhp.training.criteria import Criterion

WEIGHT_DECAY = 0.02
WARMUP_FRACTION = 0.05


def create_optimizer(
    network: MHParserNetwork, criterion: Criterion, config: TrainingConfig
) -> torch.optim.Optimizer:
    """AdamW. Each group has its peak rate as `initial_lr`, and a `component` for clipping."""
    rates = dict.fromkeys(network.parameters(), ("heads", config.learning_rate))
    for depth, block in enumerate(reversed(network.backbone.group_parameters())):
        rates |= dict.fromkeys(block, ("backbone", config.trunk_rate * config.layer_decay**depth))
    criterion_rate = criterion.learning_rate or config.learning_rate
    rates |= dict.fromkeys(criterion.parameters(), ("criterion", criterion_rate))

    groups = defaultdict(list)
    for name, parameter in [*network.named_parameters(), *criterion.named_parameters()]:
        is_exempt = parameter.ndim < 2 or name.endswith(("pos_embed", "_token", "biases"))
        if parameter.requires_grad:
            groups[*rates[parameter], 0 if is_exempt else WEIGHT_DECAY].append(parameter)
    options = [
        {"params": group, "component": name, "initial_lr": rate, "lr": rate, "weight_decay": decay}
        for (name, rate, decay), group in groups.items()
    ]
    return torch.optim.AdamW(options, betas=(0.9, 0.98), fused=True)


def set_learning_rates(optimizer: torch.optim.Optimizer, step: int, step_count: int) -> None:
    """A linear warm-up, and then a linear decay to 0."""
    warmup = (step + 1) / step_count / WARMUP_FRACTION
    factor = min(warmup, 1, (1 - step / step_count) / (1 - WARMUP_FRACTION))
    for group in optimizer.param_groups:
        group["lr"] = group["initial_lr"] * factor


def clip_gradients(optimizer: torch.optim.Optimizer) -> None:
    """Clip each component's norm to 1, so that a discriminator does not scale the others' step."""
    components: dict[str, list[nn.Parameter]] = defaultdict(list)
    for group in optimizer.param_groups:
        components[group["component"]] += group["params"]
    for parameters in components.values():
        nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)


def compile_blocks(network: MHParserNetwork, criterion: Criterion) -> None:
    """Compile for a GPU, block by block: equal blocks then share one compilation for each shape."""
    if not find_spec("triton"):
        return
    torch._dynamo.config.recompile_limit = 64
    torch.backends.cudnn.benchmark = True
    model = network.backbone.model
    blocks = [model.get_submodule(s["module"]) for s in model.feature_info if "module" in s]
    for module in [*blocks, *network.children()]:
        if module is not network.backbone:
            module.compile(dynamic=False)
    for name in ("compute_pixel_losses", "compute_graph_losses"):
        setattr(criterion, name, torch.compile(getattr(criterion, name), dynamic=False))
