"""DL's training: the discriminative loss of De Brabandere, Neven and Van Gool (2017)."""

import torch
from torch import Tensor

from mhp.core.limits import IGNORE_INDEX
from mhp.models.affinity import pool_superpixels
from mhp.models.network import NetworkOutputs
from mhp.serialization.metadata import NetworkSpec
from mhp.training.augmentation import Batch
from mhp.training.config import LossConfig
from mhp.training.criteria import Criterion, Losses

# The margins and the weight that its authors suggest
PULL_MARGIN, PUSH_MARGIN, REGULARIZATION = 0.5, 1.5, 0.001


def compute_discriminative_loss(embedding: Tensor, persons: Tensor) -> Tensor:
    """(B,), from (B, C_F, H, W) features and (B, H, W) instance ids."""
    persons = persons * (persons != IGNORE_INDEX)
    id_count, ids = int(persons.max()) + 1, persons.flatten(1)
    centers = pool_superpixels(embedding, persons, id_count)  # (B, id_count, C_F)
    is_present = torch.zeros_like(centers[..., 0]).scatter(1, ids, 1.0)
    is_present[:, 0] = 0

    pixel_centers = centers.mT.gather(2, ids[:, None].expand(-1, embedding.shape[1], -1))
    radii = _compute_norm(embedding.flatten(2) - pixel_centers, dim=1).view_as(persons)
    pull = pool_superpixels((radii[:, None] - PULL_MARGIN).relu().square(), persons, id_count)
    person_terms = pull[..., 0] + REGULARIZATION * _compute_norm(centers, dim=2)

    distances = _compute_norm(centers[:, :, None] - centers[:, None], dim=3)
    is_pair = (is_present[:, :, None] * is_present[:, None]).triu(1).flatten(1)
    push = (2 * PUSH_MARGIN - distances).relu().square().flatten(1)
    return _compute_masked_mean(person_terms, is_present) + _compute_masked_mean(push, is_pair)


class DiscriminativeCriterion(Criterion):
    """The losses on pixels, with the discriminative loss instead of those on the graph."""

    def __init__(self, spec: NetworkSpec, config: LossConfig, weight: float) -> None:
        super().__init__(spec, config)
        self.weights["discriminative"] = weight

    def compute_graph_losses(self, outputs: NetworkOutputs, batch: Batch) -> Losses:
        return {"discriminative": compute_discriminative_loss(outputs.embedding, batch.persons)}


def _compute_norm(vectors: Tensor, dim: int) -> Tensor:
    return (vectors.square().sum(dim) + 1e-12).sqrt()  # the floor keeps the gradient at 0 finite


def _compute_masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1)
