"""The training loop: step-based, resumable, and the same on any number of processes."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from mhp.core.errors import InputError
from mhp.core.files import write_atomically
from mhp.core.parallel import get_thread_count
from mhp.models.devices import autocast_context, get_compute_dtype
from mhp.models.network import MHParserNetwork, NetworkOutputs
from mhp.training import optimization
from mhp.training.augmentation import Augmentation, Batch
from mhp.training.config import TrainingConfig
from mhp.training.criteria import Criterion
from mhp.training.dataset import TrainingDataset
from mhp.training.distributed import (
    gather,
    get_rank,
    get_world_size,
    shard_items,
    sum_across_processes,
)
from mhp.training.drop_path import DropPathSampler
from mhp.training.feature_cache import CachedNetwork
from mhp.training.sampling import TUNE_SOURCE, Sample, SampleSchedule
from mhp.training.validation import compute_validation_metrics

CHECKPOINT_SECONDS = 30
MAX_CHECKPOINT_OVERHEAD = 0.05  # of the time; large models are saved less often
LOG_POINT_COUNT = 100
MAX_LOG_INTERVAL = 100  # steps
MIN_STEPS_TO_COMPILE = 2000

Row = dict[str, float]


@dataclass
class TrainerState:
    step: int = 0  # the number of completed steps
    loss_history: list[Row] = field(default_factory=list)
    pending_losses: list[dict[str, Tensor]] = field(default_factory=list)  # of unlogged steps
    validation_history: list[Row] = field(default_factory=list)
    best_weights: dict[str, Tensor] = field(default_factory=dict)


class Trainer:
    def __init__(
        self,
        network: MHParserNetwork,
        criterion: Criterion,
        dataset: TrainingDataset,
        config: TrainingConfig,
        device: torch.device,
    ) -> None:
        shard_count = get_world_size() * config.accumulation
        if config.batch_size < shard_count:
            raise InputError(
                f"batch_size is {config.batch_size}; expected at least {shard_count}, which is "
                "accumulation times the number of processes"
            )
        self.network, self.criterion, self.dataset = network, criterion, dataset
        self.config, self.device, self.state = config, device, TrainerState()
        self.drop_path = DropPathSampler(network)
        self.modules = nn.ModuleDict({"network": network, "criterion": criterion}).train()
        self.modules.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.parameters = {n: p for n, p in self.modules.named_parameters() if p.requires_grad}
        self.optimizer = optimization.create_optimizer(network, criterion, config)
        is_float16 = get_compute_dtype(device) == torch.float16
        self.scaler = torch.GradScaler(device.type, enabled=is_float16)
        self.schedule = SampleSchedule(dataset.data.sources, config, dataset.config.views)
        self.augment = Augmentation(dataset, criterion.config.max_nodes, device)
        # The positions in a batch of each of this process's micro-batches
        self.shards = shard_items([slice(i, None, shard_count) for i in range(shard_count)])

        self.model: Callable[[Tensor], NetworkOutputs] = network
        if dataset.config.views and network.spec.backbone.tuned_blocks == 0:
            self.model = cache = CachedNetwork(network, device)
            samples = {s for step in self.steps for s in self.schedule.get_batch(step)}
            largest = max(samples, key=lambda sample: sample.crop_size or 0)
            cache.check_disk_space(self.augment(dataset[[largest]]).images[0], len(samples))
        if device.type == "cuda" and self.schedule.step_count >= MIN_STEPS_TO_COMPILE:
            optimization.compile_blocks(network, criterion)

    @property
    def steps(self) -> range:
        """The remaining steps."""
        return range(self.state.step, self.schedule.step_count)

    def run(self, checkpoint_path: Path, log_row: Callable[[Row], None] = lambda _: None) -> None:
        """Train, resuming from `checkpoint_path`, and leave the best weights in the network."""
        if checkpoint_path.exists():
            self._load_checkpoint(checkpoint_path)
        state, step_count, checks = self.state, self.schedule.step_count, self.config.checks
        for row in sorted(state.loss_history + state.validation_history, key=lambda r: r["step"]):
            log_row(row)
        validation_steps = {math.ceil(step_count * (index + 1) / checks) for index in range(checks)}
        log_interval = min(math.ceil(step_count / LOG_POINT_COUNT), MAX_LOG_INTERVAL)
        batches, save_time = self.load_training_batches(), time.monotonic() + CHECKPOINT_SECONDS
        progress_bar = tqdm(
            self.steps,
            "train",
            step_count,
            initial=state.step,
            delay=1,
            mininterval=1,
            disable=get_rank() > 0,
        )
        for _ in progress_bar:
            state.pending_losses.append(self.run_step(batches))
            if state.step % log_interval == 0 or state.step == step_count:
                log_row(self._record_losses(checkpoint_path))
                progress_bar.set_postfix(loss=state.loss_history[-1]["loss"], refresh=False)
            if state.step in validation_steps:
                log_row(self._validate())
            if (start := time.monotonic()) > save_time:
                self._save_checkpoint(checkpoint_path)
                interval = (time.monotonic() - start) / MAX_CHECKPOINT_OVERHEAD
                save_time = start + max(CHECKPOINT_SECONDS, interval)
        self.modules.load_state_dict(state.best_weights, strict=False)

    def load_training_batches(self) -> Iterator[Batch]:
        """This process's micro-batches for the remaining steps."""
        batches = map(self.schedule.get_batch, self.steps)
        return self._load_batches(batch[shard] for batch in batches for shard in self.shards)

    def run_step(self, batches: Iterator[Batch]) -> dict[str, Tensor]:
        """One update. Returns the means of the losses over the whole batch, on the device."""
        step, step_count, config = self.state.step, self.schedule.step_count, self.config
        optimization.set_learning_rates(self.optimizer, step, step_count)
        self.criterion.update_loss_weights(config, step / step_count)
        torch.manual_seed(config.seed * 1_000_003 + step)  # so a checkpoint needs no RNG state
        scales, results = self.drop_path.draw_scales(config.batch_size), []
        for shard in self.shards:
            batch = next(batches)
            self.drop_path.set_scales(scales[:, shard], self.device)
            losses = self.criterion(self._predict(batch), batch)
            weights = self.criterion.weights
            weighted = [weights[name] * losses[name] for name in losses if name in weights]
            losses["loss"] = torch.stack(weighted).sum(dim=0)
            self.scaler.scale(losses["loss"].sum() / config.batch_size).backward()
            results.append(torch.stack(list(losses.values())).detach())
        means = torch.cat(results, dim=1).sum(dim=1) / config.batch_size
        gradients = [p.grad for p in self.parameters.values() if p.grad is not None]
        sum_across_processes([means, *gradients])
        self.scaler.unscale_(self.optimizer)
        optimization.clip_gradients(self.optimizer)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        self.state.step += 1
        return dict(zip(losses, means, strict=True))

    def _predict(self, batch: Batch) -> NetworkOutputs:
        with autocast_context(self.device):
            return self.model(batch.images)

    def _load_batches(self, batches: Iterable[list[Sample]]) -> Iterator[Batch]:
        # On a CPU, loader processes would only take cores from the network.
        is_cuda = self.device.type == "cuda"
        loader = DataLoader(
            self.dataset,
            batch_size=None,
            sampler=batches,
            num_workers=max(1, get_thread_count() - 1) if is_cuda else 0,
            pin_memory=is_cuda,
        )
        return map(self.augment, loader)

    def _record_losses(self, checkpoint_path: Path) -> Row:
        """Move the pending losses to the history. Only here does the host wait for the device."""
        state, pending = self.state, self.state.pending_losses
        values = torch.stack([loss.to(self.device) for row in pending for loss in row.values()])
        values = values.view(len(pending), -1).cpu()
        is_finite = values.isfinite().all(dim=1).tolist()
        if not all(is_finite):
            step = state.step - len(pending) + is_finite.index(False)
            samples, sources = self.schedule.get_batch(step), self.dataset.sources
            ids = [sources[s.source_index].records[s.record_index].id for s in samples]
            raise InputError(
                f"the loss is not finite at step {step + 1}, on {', '.join(ids)}; lower the "
                f"learning rates. The last good checkpoint, if there is one, is {checkpoint_path}"
            )
        means = [round(mean, 5) for mean in values.mean(dim=0).tolist()]
        state.loss_history.append({"step": state.step} | dict(zip(pending[0], means, strict=True)))
        pending.clear()
        return state.loss_history[-1]

    @torch.no_grad()
    def _validate(self) -> Row:
        """Score the tune split, and keep the weights if they are the best so far."""
        indices = shard_items(range(len(self.dataset.data.tune.records)))
        batches = self._load_batches([Sample(TUNE_SOURCE, index)] for index in indices)
        self.modules.eval()
        # Whole images differ in shape, and each shape would be compiled and benchmarked.
        is_benchmarked, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, False
        with torch.compiler.set_stance("force_eager"):
            results = ((self._predict(batch), batch) for batch in batches)
            metrics = compute_validation_metrics(self.criterion, results)
        torch.backends.cudnn.benchmark = is_benchmarked
        self.modules.train()
        score, history = sum(metrics.values()) / len(metrics), self.state.validation_history
        if all(score >= row["merit"] for row in history):
            self.state.best_weights = self._copy_weights()
        history.append({"step": self.state.step, **metrics, "merit": score})
        return history[-1]

    def _copy_weights(self) -> dict[str, Tensor]:
        """The trained parameters and all buffers, on the host."""
        names = self.parameters.keys() | dict(self.modules.named_buffers()).keys()
        state = self.modules.state_dict()
        return {name: state[name].to("cpu", copy=True) for name in state if name in names}

    def _save_checkpoint(self, path: Path) -> None:
        if get_rank() > 0:
            return
        weights = self._copy_weights()
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            return  # keep the last good checkpoint; `_record_losses` reports the failure
        checkpoint = {
            "weights": weights,
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.scaler.state_dict(),
            "state": vars(self.state),
        }
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            try:
                torch.save(checkpoint, file)
            except RuntimeError as error:  # how torch reports a full disk
                raise OSError("no space left on the device") from error

    def _load_checkpoint(self, path: Path) -> None:
        checkpoint = torch.load(path, "cpu", weights_only=True)
        self.modules.load_state_dict(checkpoint["weights"], strict=False)
        self.optimizer.load_state_dict(checkpoint["optimizer"])
        self.scaler.load_state_dict(checkpoint["scaler"])
        self.state = TrainerState(**checkpoint["state"])
        gather([None])  # a barrier: every process reads the file before it is overwritten
        if get_rank() == 0:
            print(f"resuming from step {self.state.step}", flush=True)
