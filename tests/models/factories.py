import torch

from mhp.models.config import ModelConfig

HEADS = {"parts": ("background", "head", "torso")}


def build_config(**changes):
    values = {"trunk": "small", "weights": "pretrained", "tuned_blocks": "all", "width": 16}
    return ModelConfig(**values | {"decoder": True, "embedding_size": 4, "theta": 1} | changes)


def sample_images(height=32, width=40):
    generator = torch.Generator().manual_seed(0)
    return torch.randint(0, 256, (1, height, width, 3), dtype=torch.uint8, generator=generator)
