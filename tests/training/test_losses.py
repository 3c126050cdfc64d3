import math

import pytest
import torch
from torch.nn import functional

from mhp.models.affinity import compute_true_affinity
from mhp.models.discriminator import Discriminator
from mhp.models.network import NetworkOutputs
from mhp.training import losses
from mhp.training.criteria import Criterion
from mhp.training.discriminative import compute_discriminative_loss
from mhp.training.sampling import TUNE_SOURCE, Sample
from mhp.training.validation import compute_validation_metrics
from tests.training.helpers import (
    DISCRIMINATOR,
    LOSS,
    create_components,
    create_network,
    load_batch,
)


@pytest.mark.parametrize(
    ("candidates", "is_weak", "likelihood"),
    [
        ([0, 1, 0], False, 0.3),
        ([0, 1, 1], False, 0.9),
        ([1, 1, 1], False, 1),
        ([1, 0, 0], True, (0.1 + 0.2) / 1.2),
    ],
)
def test_parsing_loss_is_cross_entropy_on_the_set(candidates, is_weak, likelihood):
    probabilities = torch.tensor([0.1, 0.3, 0.6]).expand(1, 2, 2, 3)
    loss = losses.compute_parsing_loss(
        probabilities, torch.tensor(candidates), torch.tensor(is_weak)
    )
    assert loss.item() == pytest.approx(-math.log(likelihood), abs=1e-6)


@pytest.mark.parametrize(
    ("balance", "expected"),
    [(0, (4 * 0.04 + 4 * 0.64 + 0.04) / 9), (1, (0.04 + 2 * 0.64 + 0.04) / 4)],
)
def test_affinity_loss_is_a_mean_over_foreground_pairs(balance, expected):
    instance_ids = torch.tensor([[1, 1, 2, 0], [0, 0, 0, 0]])
    loss = losses.compute_affinity_loss(torch.full((2, 4, 4), 0.8), instance_ids, balance)
    assert loss.tolist() == pytest.approx([expected, 0])


def test_separation_loss_penalizes_merged_and_split_people():
    instance_ids = torch.tensor([[1, 1, 2, 2, 0]] * 3)
    true = compute_true_affinity(instance_ids[0])
    predicted = torch.stack([true, torch.ones(5, 5), torch.eye(5)])
    # Each node weighs 1/4, so they sum to 1. Merging makes 8 edges wrong, and splitting 4.
    expected = [count / 16 * -math.log(0.02) for count in (0, 8, 4)]
    loss = losses.compute_separation_loss(predicted, instance_ids)
    assert loss.tolist() == pytest.approx(expected, abs=1e-6)


def test_overlap_loss_weighs_people_equally():
    persons = torch.ones(1, 100, 100, dtype=torch.long)
    persons[:, :10] = 2
    candidates, is_weak = functional.one_hot(persons * 0 + 1, 3).bool(), persons < 0
    for missed_id, expected in [(0, 0), (1, 1), (2, 1)]:
        probabilities = functional.one_hot((persons != missed_id).long(), 3).float()
        loss = losses.compute_overlap_loss(probabilities, candidates, is_weak, persons)
        assert loss.item() == pytest.approx(expected, abs=0.02)


def test_overlap_loss_ignores_labels_that_only_mean_foreground():
    persons = torch.ones(1, 20, 20, dtype=torch.long)
    probabilities = torch.tensor([0.2, 0.3, 0.5]).expand(1, 20, 20, 3)
    candidates = torch.tensor([False, True, True]).expand(1, 20, 20, 3)
    assert losses.compute_overlap_loss(probabilities, candidates, persons < 0, persons) == 0


def test_count_loss_spreads_one_over_each_person():
    persons = torch.tensor([[[1, 1, 1, 0], [1, 0, 0, 7]]])
    assert losses.compute_count_loss(torch.tensor([[[0.75, 1.25]]]), persons).item() == 0
    assert losses.compute_count_loss(torch.zeros(1, 1, 2), persons).item() == 2


def test_count_loss_has_no_gradient_where_the_instance_is_unknown():
    persons = torch.tensor([[[1, 1, 255, 255, 0, 0], [1, 1, 255, 0, 0, 0]]])
    density = torch.tensor([[[1.0, 0.7, 0.25]]], requires_grad=True)
    loss = losses.compute_count_loss(density, persons)
    loss.backward()
    assert loss.item() == 0.25
    assert density.grad[0, 0, 1:].tolist() == [0, 1]


def test_gan_losses_follow_eq_12():
    true, predicted = torch.tensor(0.9).logit(), torch.tensor(0.2).logit()
    expected = -math.log(0.9 * 0.8)
    assert losses.compute_discriminator_loss(true, predicted).item() == pytest.approx(expected)
    assert losses.compute_adversarial_loss(predicted).item() == pytest.approx(-math.log(0.2))


def test_each_gan_term_reaches_only_its_own_parameters(training_set):
    network, criterion, *_ = create_components(training_set, gan_weight=1)
    batch = load_batch(training_set, [Sample(0, index, 0, 48) for index in range(2)])
    terms = criterion(network(batch.images), batch)
    parameters = [network.embedding_head.embed.weight, criterion.discriminator.first_weights]
    for name, expected in [("adversarial", [True, False]), ("discriminator", [False, True])]:
        gradients = torch.autograd.grad(
            terms[name].sum(), parameters, retain_graph=True, materialize_grads=True
        )
        assert [bool(gradient.any()) for gradient in gradients] == expected


def test_discriminative_loss_pulls_and_pushes():
    embedding, persons = torch.tensor([[[[-1.0, 1, 2, 9]]]]), torch.tensor([[[1, 1, 2, 255]]])
    pull, push, regularization = (0.5**2 + 0) / 2, (3 - 2) ** 2, 0.001 * (0 + 2) / 2
    loss = compute_discriminative_loss(embedding, persons)
    assert loss.item() == pytest.approx(pull + push + regularization)


def test_validation_scores_true_outputs_above_wrong_ones(training_set):
    criterion = Criterion(create_network(training_set.heads).spec, LOSS)
    batch = load_batch(training_set, [Sample(TUNE_SOURCE, 0)])
    logits = batch.candidates[0].permute(0, 3, 1, 2).float()
    ids = functional.pad(batch.node_instance_ids[0], (0, 1))[batch.nodes]
    outputs = NetworkOutputs(logits, 10.0 * ids[:, None], None)
    assert compute_validation_metrics(criterion, [(outputs, batch)]) == {
        "miou": 100,
        "edge_iou": 100,
    }
    wrong = NetworkOutputs(-logits, 0 * outputs.embedding, None)
    metrics = compute_validation_metrics(criterion, [(wrong, batch)])
    counts = batch.node_instance_ids.flatten().bincount()[1:].numpy()
    assert metrics == pytest.approx(
        {"miou": 0, "edge_iou": 100 * (counts**2).sum() / counts.sum() ** 2}
    )


@pytest.fixture
def graph():
    torch.manual_seed(0)
    discriminator = Discriminator(DISCRIMINATOR, max_nodes=12, class_count=3)
    torch.nn.init.normal_(discriminator.biases)
    edges = torch.rand(5, 5)
    return discriminator, (edges + edges.T) / 2, torch.rand(5, 3)


def test_discriminator_follows_eq_9_and_10(graph):
    discriminator, affinity, parts = graph
    adjacency = affinity + torch.eye(5)
    root = torch.diag(adjacency.sum(dim=1) ** -0.5)
    hidden = torch.eye(5)
    matrices = [discriminator.first_weights[:5], *(w.weight.T for w in discriminator.weights)]
    for matrix, bias in zip(matrices, discriminator.biases, strict=True):
        hidden = functional.leaky_relu(root @ adjacency @ root @ hidden @ matrix + bias, 0.2)
    expected = discriminator.classify((discriminator.attention(parts).softmax(0) * hidden).sum(0))
    actual = discriminator(affinity[None], parts[None], torch.ones(1, 5, dtype=torch.bool))
    assert actual.item() == pytest.approx(expected.item(), abs=1e-5)


def test_padding_does_not_change_the_discriminator(graph):
    discriminator, affinity, parts = graph
    outputs = [
        discriminator(
            functional.pad(affinity, (0, extra, 0, extra))[None],
            torch.cat([parts, 9 * torch.rand(extra, 3)])[None],
            torch.arange(5 + extra)[None] < 5,
        ).item()
        for extra in (0, 7)
    ]
    assert outputs[1] == pytest.approx(outputs[0], abs=1e-5)
