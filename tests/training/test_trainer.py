import csv
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from mhp.core.errors import InputError
from mhp.training import optimization
from mhp.training import trainer as trainer_module
from mhp.training.criteria import Criterion
from mhp.training.feature_cache import CachedNetwork
from mhp.training.run import train_network
from mhp.training.sampling import Sample
from mhp.training.scratch import lock_resume_directory
from mhp.training.trainer import Trainer
from tests.training.helpers import (
    AUGMENT,
    CPU,
    FULL_AUGMENT,
    LOSS,
    SHORT,
    create_components,
    create_network,
    create_trainer,
    flatten_parameters,
    load_batch,
)

CACHED = {"augment": AUGMENT.replace(views=2), "tuned_blocks": 0}


def train_to_files(data, directory, config=SHORT, **options):
    train_network(*create_components(data, config, **options), CPU, directory)
    paths = [path for path in directory.rglob("*.*") if "tfevents" not in path.name]
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def interrupt_training(monkeypatch, *arguments, **options):
    """Stop during the fifth step, with a checkpoint after every step."""
    run_step = Trainer.run_step

    def run_step_or_fail(self, batches):
        if self.state.step == 4:
            raise KeyboardInterrupt
        return run_step(self, batches)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer_module, "CHECKPOINT_SECONDS", 0)
        patch.setattr(trainer_module, "MAX_CHECKPOINT_OVERHEAD", np.inf)
        patch.setattr(trainer_module, "LOG_POINT_COUNT", 2)
        patch.setattr(Trainer, "run_step", run_step_or_fail)
        train_to_files(*arguments, **options)


def test_training_lowers_the_losses(device_name, training_set, tmp_path):
    config = SHORT.replace(epochs=40, separation_from=0)
    trainer = create_trainer(training_set, config, device_name, gan_weight=0.01)
    trainer.run(tmp_path / "checkpoint.pt")
    history = trainer.state.loss_history
    for name in ("parsing", "affinity", "separation"):
        assert np.mean([row[name] for row in history[-10:]]) < 0.7 * history[0][name]


def test_compiled_steps_match_eager_steps_without_synchronizing(training_set, float32, monkeypatch):
    if not torch.cuda.is_available():
        pytest.skip("no GPU")
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)  # restored after the test
    config, results = SHORT.replace(drop_path=0.2), []
    for min_steps in (1000, 1):
        monkeypatch.setattr(trainer_module, "MIN_STEPS_TO_COMPILE", min_steps)
        trainer = create_trainer(training_set, config, "cuda", augment=FULL_AUGMENT, backbone="vit")
        batches = trainer.load_training_batches()
        results.append({name: loss.item() for name, loss in trainer.run_step(batches).items()})
        torch.cuda.set_sync_debug_mode("error")
        try:
            losses = trainer.run_step(batches)
        finally:
            torch.cuda.set_sync_debug_mode("default")
        assert losses["loss"].isfinite()
    assert results[1] == pytest.approx(results[0], rel=0.02)


def test_resumed_run_equals_uninterrupted_run(training_set, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(trainer_module, "LOG_POINT_COUNT", 2)
    config = SHORT.replace(drop_path=0.5, crop=[48, 32], accumulation=2)
    options = {"gan_weight": 0.1, "augment": FULL_AUGMENT, "backbone": "vit"}
    expected = train_to_files(training_set, tmp_path / "a", config, **options)
    interrupt_training(monkeypatch, training_set, tmp_path / "b", config, **options)
    assert not (tmp_path / "b/weights.safetensors").exists()
    assert train_to_files(training_set, tmp_path / "b", config, **options) == expected
    assert "resuming from step 4" in capsys.readouterr().out
    assert not list(tmp_path.rglob("checkpoint.pt"))


def test_run_does_not_resume_across_a_change(training_set, tmp_path, monkeypatch, capsys):
    interrupt_training(monkeypatch, training_set, tmp_path / "a", gan_weight=0.1)
    [source] = training_set.sources
    smaller_set = training_set.replace(sources=[source.replace(records=source.records[1:])])
    train_to_files(training_set, tmp_path / "b", gan_weight=0.2)
    train_to_files(training_set, tmp_path / "b", SHORT.replace(seed=5), gan_weight=0.1)
    train_to_files(training_set, tmp_path / "b", augment=FULL_AUGMENT, gan_weight=0.1)
    train_to_files(smaller_set, tmp_path / "b", gan_weight=0.1)
    assert "resuming" not in capsys.readouterr().out


def test_live_curves_hold_the_logged_losses(training_set, tmp_path):
    files = train_to_files(training_set, tmp_path / "a")
    rows = csv.DictReader(files["losses.csv"].decode().splitlines())
    expected = [f"{row['step']}\t{row['loss']}" for row in rows]
    assert len(expected) == 6
    assert files["live/plots/metrics/loss.tsv"].decode().splitlines() == ["step\tloss", *expected]


def test_best_checkpoint_is_kept(training_set, tmp_path, monkeypatch):
    trainer, snapshots = create_trainer(training_set, SHORT.replace(checks=3)), []

    def compute_metrics(*_):
        assert not trainer.network.training
        snapshots.append(flatten_parameters(trainer.network))
        return {"miou": [20, 30, 10][len(snapshots) - 1]}

    monkeypatch.setattr(trainer_module, "compute_validation_metrics", compute_metrics)
    trainer.run(tmp_path / "checkpoint.pt")
    weights = flatten_parameters(trainer.network)
    assert [torch.equal(weights, snapshot) for snapshot in snapshots] == [False, True, False]
    assert trainer.network.training


def test_lambda_alone_separates_the_gan_from_its_control(training_set, tmp_path):
    weights = []
    for gan_weight in (None, 0.0, 0.1):
        trainer = create_trainer(training_set, SHORT.replace(checks=0), gan_weight=gan_weight)
        trainer.run(tmp_path / "checkpoint.pt")
        weights.append(flatten_parameters(trainer.network))
    assert torch.equal(weights[0], weights[1])
    assert not torch.allclose(weights[0], weights[2], atol=1e-3)


def test_discriminator_learns_against_a_fixed_network(training_set, tmp_path):
    config = SHORT.replace(epochs=20, learning_rate=1e-12, trunk_rate=1e-12, checks=0)
    trainer = create_trainer(training_set, config, gan_weight=0.01)
    trainer.run(tmp_path / "checkpoint.pt")
    first, *_, last = trainer.state.loss_history
    assert last["discriminator"] < 0.7 * first["discriminator"]
    assert last["adversarial"] > first["adversarial"]


def test_user_term_is_weighted_and_its_parameters_train(training_set, tmp_path):
    class OffsetCriterion(Criterion):
        def __init__(self, spec, config):
            super().__init__(spec, config)
            self.offset = torch.nn.Parameter(torch.zeros(1))
            self.weights = {"offset": 3.0}

        def forward(self, outputs, batch):
            offset = (self.offset - 1).square().expand(len(batch.images))
            return super().forward(outputs, batch) | {"offset": offset}

        def update_loss_weights(self, config, progress):
            pass

    network, _, dataset, config = create_components(training_set, SHORT.replace(checks=0))
    trainer = Trainer(network, OffsetCriterion(network.spec, LOSS), dataset, config, CPU)
    trainer.run(tmp_path / "checkpoint.pt")
    assert trainer.state.loss_history[0]["loss"] == 3
    assert trainer.criterion.offset > 0


def test_separation_loss_starts_at_separation_from(training_set, tmp_path):
    trainer = create_trainer(training_set, SHORT.replace(checks=0, separation_from=0.5))
    trainer.run(tmp_path / "checkpoint.pt")
    for row in trainer.state.loss_history:
        names = ["overlap", "affinity", "count", *["separation"] * (row["step"] > 3)]
        expected = row["parsing"] + sum(getattr(LOSS, name) * row[name] for name in names)
        assert row["separation"] > 0.1
        assert row["loss"] == pytest.approx(expected, abs=1e-3)


def test_optimizer_decays_rates_by_layer_and_spares_norms(training_set):
    config = SHORT.replace(learning_rate=1, trunk_rate=0.5, layer_decay=0.5)
    trainer = create_trainer(training_set, config, backbone="vit", gan_weight=1)
    names = {parameter: name for name, parameter in trainer.parameters.items()}
    settings = {
        names[parameter].removeprefix("network.").removeprefix("backbone.model."): (
            group["lr"],
            group["weight_decay"] > 0,
        )
        for group in trainer.optimizer.param_groups
        for parameter in group["params"]
    }
    expected = {
        "neck.0.weight": (1, True),
        "neck.1.weight": (1, False),
        "blocks.3.attn.qkv.weight": (0.5, True),
        "blocks.3.attn.qkv.bias": (0.5, False),
        "blocks.0.norm1.weight": (0.5**4, False),
        "pos_embed": (0.5**5, False),
        "criterion.discriminator.first_weights": (0.003, True),
    }
    assert len(settings) == len(names)
    assert {name: settings[name] for name in expected} == expected
    for step, factor in [(0, 0.2), (4, 1), (81, 0.2)]:
        optimization.set_learning_rates(trainer.optimizer, step, 100)
        assert max(g["lr"] for g in trainer.optimizer.param_groups) == pytest.approx(factor)


def test_drop_path_acts_in_training_only(training_set):
    trainer = create_trainer(training_set, SHORT.replace(drop_path=0.5), backbone="vit")
    scales = trainer.drop_path.draw_scales(4000)
    assert (scales[-1] == 0).float().mean() == pytest.approx(0.5, abs=0.03)
    assert scales.mean(dim=1).tolist() == pytest.approx([1] * 6, abs=0.06)
    trainer.drop_path.set_scales(torch.tensor([[1.0, 0.0]] * 6), CPU)
    images = torch.randint(256, (1, 32, 32, 3)).expand(2, -1, -1, -1)
    kept, dropped = trainer.network(images).logits
    assert not torch.allclose(kept, dropped, atol=1e-3)
    assert torch.allclose(trainer.network.eval()(images).logits[1], kept, atol=1e-4)


def test_cached_features_equal_computed_features(device_name, training_set, float32):
    network = create_network(training_set.heads, tuned_blocks=0).to(device_name)
    cached = CachedNetwork(network, torch.device(device_name))
    images = load_batch(training_set, [Sample(0, 0, 0, 48)], device=device_name).images
    images = torch.cat([images, images.flip(2)])
    expected = network(images).logits
    assert (expected[0] - expected[1]).abs().max() > 0.3
    for _ in ("write", "read"):
        assert torch.allclose(cached(images).logits, expected, atol=0.05)


def test_cached_features_are_reused(training_set, tmp_path):
    expected = train_to_files(training_set, tmp_path / "a", **CACHED)
    entries = {path: path.stat().st_mtime_ns for path in tmp_path.glob(".scratch/features/*/*")}
    assert len(entries) == 8 * 2 + 2  # two views of each training image, and the tune images
    assert train_to_files(training_set, tmp_path / "b", **CACHED) == expected
    assert entries == {path: path.stat().st_mtime_ns for path in entries}


def test_cache_is_not_shared_between_backbone_weights(training_set):
    network = create_network(training_set.heads, tuned_blocks=0)
    directory = CachedNetwork(network, CPU).directory
    next(network.backbone.parameters()).mul_(2)
    assert CachedNetwork(network, CPU).directory != directory


def test_cache_that_would_fill_the_disk_is_refused(training_set, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(InputError, match=r"needs .* GB .*augment\.views"):
        create_trainer(training_set, **CACHED)


def test_non_finite_loss_stops_training(training_set, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer_module, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(trainer_module, "MAX_CHECKPOINT_OVERHEAD", np.inf)
    monkeypatch.setattr(trainer_module, "LOG_POINT_COUNT", 1)
    trainer = create_trainer(training_set, SHORT.replace(learning_rate=1e30, checks=0))
    with pytest.raises(InputError, match=r"not finite at step 2, on train0"):
        trainer.run(tmp_path / "checkpoint.pt")
    weights = torch.load(tmp_path / "checkpoint.pt")["weights"]
    assert all(tensor.isfinite().all() for tensor in weights.values())


def test_concurrent_equal_runs_get_separate_directories():
    with lock_resume_directory("same") as first, lock_resume_directory("same") as second:
        assert first != second
