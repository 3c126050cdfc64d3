"""The losses. Each returns (B,) values, so that any sharding of a batch gives the same sum."""

import torch
from torch import Tensor
from torch.nn import functional

from mhp.core.limits import IGNORE_INDEX
from mhp.models.affinity import compute_true_affinity

WEAK_LABEL_FLOOR = 0.2  # a weak label has almost no gradient below this probability
REGION_COUNT = 32  # in the overlap loss; ids that are equal modulo this count share a region


def compute_parsing_loss(probabilities: Tensor, candidates: Tensor, is_weak: Tensor) -> Tensor:
    """Eq. 1 on sets: the mean negative log of the probability of the (B, h, w, C) candidates."""
    floor = torch.where(is_weak, WEAK_LABEL_FLOOR, 1e-20)
    likelihood = ((probabilities * candidates).sum(dim=3) + floor) / (1 + floor)
    return -likelihood.log().mean(dim=(1, 2))


def resolve_labels(probabilities: Tensor, candidates: Tensor) -> tuple[Tensor, Tensor]:
    """(B, h, w) each: the likeliest candidate, and whether the label excludes half the classes."""
    labels = torch.where(candidates, probabilities.detach(), -1).max(dim=3).indices
    return labels, 2 * candidates.sum(dim=3) <= candidates.shape[3]


def compute_overlap_loss(
    probabilities: Tensor, candidates: Tensor, is_weak: Tensor, nearest_person: Tensor
) -> Tensor:
    """One minus a soft version of AP^p's overlap, summed over people. It is not in the paper.

    Eq. 1 weighs people by their area, whereas the metric weighs them equally.
    """
    labels, is_specific = resolve_labels(probabilities, candidates)
    is_valid = is_specific & (~is_weak | (probabilities[..., 0] > WEAK_LABEL_FLOOR))
    classes = torch.arange(1, candidates.shape[3], device=labels.device)
    predicted, true = probabilities[..., 1:], (labels[..., None] == classes).float()
    region_ids = torch.arange(REGION_COUNT, device=labels.device)[:, None]
    regions = torch.where(is_valid, nearest_person % REGION_COUNT, -1).flatten(1)[:, None]
    masks = (regions == region_ids).float()
    intersections, predicted_areas, true_areas = (
        masks @ values.flatten(1, 2) for values in (predicted * true, predicted, true)
    )  # (B, REGION_COUNT, C - 1) each
    areas = true_areas.sum(dim=2)
    ious = intersections / (predicted_areas + true_areas - intersections + 1)
    # A class that a person lacks counts once its prediction covers a small part of their area.
    false_weights = predicted_areas / (predicted_areas + 0.05 * areas[..., None] + 1)
    class_counts = torch.where(true_areas > 0, 1, false_weights).sum(dim=2)
    overlaps = ious.sum(dim=2) / class_counts.clamp(min=1)
    return ((1 - overlaps) * areas / (areas + 10)).sum(dim=1)  # tiny people have less weight


def compute_affinity_loss(predicted: Tensor, node_instance_ids: Tensor, balance: float) -> Tensor:
    """Eq. 11, as a mean over foreground pairs. `balance` 1 weighs all people equally."""
    true = compute_true_affinity(node_instance_ids)
    weights = (node_instance_ids > 0) / true.sum(dim=-1).clamp(min=1) ** balance
    weights = weights / weights.sum(dim=1, keepdim=True).clamp(min=1e-6)
    return _sum_over_pairs((true - predicted).square(), weights)


def compute_separation_loss(predicted: Tensor, node_instance_ids: Tensor) -> Tensor:
    """Cross-entropy on the edges of Eq. 11, summed over pairs of people. It is not in the paper.

    In a mean, two neighbors in a crowd have little weight, and a squared error has no gradient once
    their features coincide.
    """
    true = compute_true_affinity(node_instance_ids)
    weights = (node_instance_ids > 0) / (true.sum(dim=-1) + 2)  # tiny people have less weight
    errors = -(0.02 + 0.98 * torch.where(true > 0, predicted, 1 - predicted)).log()
    # The root keeps crowds from dominating the batch.
    return _sum_over_pairs(errors, weights) / weights.sum(dim=1).clamp(min=1).sqrt()


def compute_count_loss(density: Tensor, persons: Tensor) -> Tensor:
    """The error of the count, and of a density that spreads 1 over each person's pixels.

    Cells with a pixel of unknown instance are left out.
    """
    ids = persons.flatten(1)
    areas = ids.new_zeros(len(ids), IGNORE_INDEX + 1).scatter_add(1, ids, torch.ones_like(ids))
    pixel_density = ((ids > 0) / areas.gather(1, ids)).view_as(persons)
    cell_size = persons.shape[1] // density.shape[1]
    is_known = functional.max_pool2d(persons.float(), cell_size) < IGNORE_INDEX
    true = functional.avg_pool2d(pixel_density, cell_size, divisor_override=1)
    errors = (density - true) * is_known
    return (errors.sum(dim=(1, 2)).abs() + errors.abs().sum(dim=(1, 2))) / 2


def compute_discriminator_loss(true_logits: Tensor, predicted_logits: Tensor) -> Tensor:
    """Eq. 12, negated, since the discriminator maximizes it."""
    return functional.softplus(-true_logits) + functional.softplus(predicted_logits)


def compute_adversarial_loss(predicted_logits: Tensor) -> Tensor:
    """The generator's side of Eq. 12, in the non-saturating form -log D."""
    return functional.softplus(-predicted_logits)


def _sum_over_pairs(values: Tensor, node_weights: Tensor) -> Tensor:
    return ((values * node_weights[:, None]).sum(dim=2) * node_weights).sum(dim=1)
