"""What training minimizes (Eq. 13): named loss terms and their weights."""

import torch
from torch import Tensor, nn
from torch.func import functional_call

from mhp.models.affinity import compute_gaussian_affinity, compute_true_affinity, pool_superpixels
from mhp.models.config import DiscriminatorConfig
from mhp.models.discriminator import Discriminator
from mhp.models.network import NetworkOutputs
from mhp.serialization.metadata import NetworkSpec
from mhp.training import losses
from mhp.training.augmentation import Batch
from mhp.training.config import LossConfig, TrainingConfig

Losses = dict[str, Tensor]  # (B,) each


class Criterion(nn.Module):
    """L_seg + L_L2 and the count: pretraining, and the control's fine-tuning.

    To add a term, override `forward` and give the term a weight in `weights`.
    """

    learning_rate: float | None = None  # of the criterion's parameters; by default, the heads'

    def __init__(self, spec: NetworkSpec, config: LossConfig) -> None:
        super().__init__()
        self.spec, self.config = spec, config
        # A term without a weight is only logged.
        self.weights = {"parsing": 1.0} | config.model_dump(exclude={"balance", "max_nodes"})

    def forward(self, outputs: NetworkOutputs, batch: Batch) -> Losses:
        return self.compute_pixel_losses(outputs, batch) | self.compute_graph_losses(outputs, batch)

    def compute_pixel_losses(self, outputs: NetworkOutputs, batch: Batch) -> Losses:
        """The losses on parts are summed over the heads."""
        heads = list(zip(self.compute_probabilities(outputs), batch.candidates, strict=True))
        parsing = [losses.compute_parsing_loss(*head, batch.is_weak) for head in heads]
        terms = {
            "parsing": torch.stack(parsing).sum(dim=0),
            "count": losses.compute_count_loss(outputs.density, batch.persons),
        }
        if self.config.overlap:
            regions = batch.nearest_person
            overlap = [losses.compute_overlap_loss(*head, batch.is_weak, regions) for head in heads]
            terms["overlap"] = torch.stack(overlap).sum(dim=0)
        return terms

    def compute_graph_losses(self, outputs: NetworkOutputs, batch: Batch) -> Losses:
        affinity, ids = self.compute_affinity(outputs, batch), batch.node_instance_ids
        terms = {"affinity": losses.compute_affinity_loss(affinity, ids, self.config.balance)}
        if self.config.separation:
            terms["separation"] = losses.compute_separation_loss(affinity, ids)
        return terms

    def compute_probabilities(self, outputs: NetworkOutputs) -> list[Tensor]:
        """(B, h, w, C) for each head."""
        heads = outputs.logits.split(list(map(len, self.spec.heads.values())), dim=1)
        return [logits.permute(0, 2, 3, 1).softmax(dim=3) for logits in heads]

    def compute_affinity(self, outputs: NetworkOutputs, batch: Batch) -> Tensor:
        """(B, N, N), Eq. 6 and 7."""
        features = pool_superpixels(outputs.embedding, batch.nodes, self.config.max_nodes)
        return compute_gaussian_affinity(features, self.spec.theta)

    def update_loss_weights(self, config: TrainingConfig, progress: float) -> None:
        """Called before each step, with the fraction of the schedule that is complete."""
        self.weights["separation"] = self.config.separation * (progress >= config.separation_from)


class GraphGanCriterion(Criterion):
    """All of Eq. 13. One backward pass updates generator and discriminator, each by its term."""

    def __init__(
        self,
        spec: NetworkSpec,
        config: LossConfig,
        discriminator_config: DiscriminatorConfig,
        gan_weight: float,
    ) -> None:
        super().__init__(spec, config)
        self.softening = discriminator_config.softening
        self.learning_rate = discriminator_config.learning_rate
        self.class_count = len(next(iter(spec.heads.values())))  # attention uses the first head
        self.discriminator = Discriminator(discriminator_config, config.max_nodes, self.class_count)
        self.weights |= {"adversarial": gan_weight, "discriminator": 1.0}

    def forward(self, outputs: NetworkOutputs, batch: Batch) -> Losses:
        mask = batch.node_instance_ids > 0
        foreground = mask[:, :, None] & mask[:, None, :]  # A_fg
        predicted = self.compute_affinity(outputs, batch) * foreground
        # Soft targets stop the discriminator from separating on exact 0 and 1 values.
        noise = self.softening * (batch.node_noise[:, :, None] + batch.node_noise[:, None, :]) / 2
        true = (compute_true_affinity(batch.node_instance_ids) - noise).abs() * foreground
        # Detached, so that the adversarial gradient changes the graph and not the attention.
        probabilities = outputs.logits[:, : self.class_count].detach().softmax(dim=1)
        node_parts = pool_superpixels(probabilities, batch.nodes, self.config.max_nodes)

        true_logits = self.discriminator(true, node_parts, mask)
        fake_logits = self.discriminator(predicted.detach(), node_parts, mask)
        frozen = {name: p.detach() for name, p in self.discriminator.named_parameters()}
        logits = functional_call(self.discriminator, frozen, (predicted, node_parts, mask))

        has_nodes = mask.any(dim=1)
        discriminator_loss = losses.compute_discriminator_loss(true_logits, fake_logits)
        return super().forward(outputs, batch) | {
            "adversarial": losses.compute_adversarial_loss(logits) * has_nodes,
            "discriminator": discriminator_loss * has_nodes,
            "discriminator_accuracy": ((true_logits > 0).float() + (fake_logits <= 0).float()) / 2,
        }
