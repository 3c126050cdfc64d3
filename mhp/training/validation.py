"""Score a checkpoint on the tune split, cheaply enough to do it during training."""

from collections.abc import Iterable

import torch

from mhp.models.affinity import compute_true_affinity
from mhp.models.network import NetworkOutputs
from mhp.training.augmentation import Batch
from mhp.training.criteria import Criterion
from mhp.training.distributed import gather
from mhp.training.losses import resolve_labels


def compute_validation_metrics(
    criterion: Criterion, results: Iterable[tuple[NetworkOutputs, Batch]]
) -> dict[str, float]:
    """In percent: the first head's mIoU on the output grid, and the mean IoU of graph edges."""
    class_count = len(next(iter(criterion.spec.heads.values())))
    confusion, edge_ious = torch.zeros(class_count**2, dtype=torch.long), []
    for outputs, batch in results:
        probabilities = criterion.compute_probabilities(outputs)[0]
        labels, is_specific = resolve_labels(probabilities, batch.candidates[0])
        pairs = labels * class_count + probabilities.argmax(dim=3)
        confusion += pairs[is_specific].bincount(minlength=class_count**2).cpu()
        affinities = criterion.compute_affinity(outputs, batch)
        for affinity, instance_ids in zip(affinities, batch.node_instance_ids, strict=True):
            if (mask := instance_ids > 0).any():
                predicted = affinity[mask][:, mask] > 0.5
                true = compute_true_affinity(instance_ids[mask]) > 0
                edge_ious.append(float((predicted & true).sum() / (predicted | true).sum()))

    shards = gather([(confusion, edge_ious)])
    confusion = torch.stack([counts for counts, _ in shards]).sum(dim=0).view(class_count, -1)
    edge_ious = sorted(iou for _, ious in shards for iou in ious)
    ious = confusion.diag() / (confusion.sum(dim=0) + confusion.sum(dim=1) - confusion.diag())
    return {
        "miou": 100 * float(ious.nanmean().nan_to_num()),
        "edge_iou": 100 * sum(edge_ious) / max(1, len(edge_ious)),
    }
