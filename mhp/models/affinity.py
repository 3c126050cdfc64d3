"""The graph's edges for training: true (Eq. 4) and predicted (Eq. 6 and 7)."""

import torch
from torch import Tensor


def compute_true_affinity(node_instance_ids: Tensor) -> Tensor:
    """Eq. 4: (..., N) instance ids to (..., N, N), 1 where two nodes show one person."""
    same = node_instance_ids[..., :, None] == node_instance_ids[..., None, :]
    return (same & (node_instance_ids[..., None] > 0)).float()


def pool_superpixels(features: Tensor, nodes: Tensor, node_count: int) -> Tensor:
    """Eq. 7: the mean of (B, C, H, W) features in each of the (B, H, W) nodes, as (B, N, C).

    Pixels numbered `node_count` belong to no node. A node without pixels gets zeros.
    """
    values = torch.cat([features, torch.ones_like(features[:, :1])], dim=1).flatten(2)
    index = nodes.flatten(1)[:, None].expand_as(values)
    sums = values.new_zeros(*values.shape[:2], node_count + 1).scatter_add(2, index, values)
    return (sums[:, :-1, :-1] / sums[:, -1:, :-1].clamp(min=1)).mT


def compute_gaussian_affinity(features: Tensor, theta: float) -> Tensor:
    """Eq. 6: (..., N, C) features to (..., N, N) affinities."""
    features = features / theta
    norms = features.square().sum(dim=-1, keepdim=True) / 2
    # The floor keeps exp from slow denormal results; exp(-30) is as good as 0.
    return (features @ features.mT - norms - norms.mT).clamp(-30, 0).exp()
