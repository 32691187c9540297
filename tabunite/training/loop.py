"""The one training loop: batches, the rate's decay, stopping, resuming and progress."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import torch
from rich.console import Console
from rich.progress import Progress, TextColumn
from torch import Tensor, nn

from tabunite.errors import TabUniteError
from tabunite.training.hardware import Hardware
from tabunite.training.options import TrainingLog, TrainOptions
from tabunite.training.savepoints import Stateful

CURVE_POINTS = 100
_CLOCK_DECAY_SHARE = 0.5  # under `max_seconds`, the rate falls to zero over this share of the time


class Optimizer(Stateful, Protocol):
    param_groups: list[dict[str, Any]]

    def step(self) -> Any: ...

    def zero_grad(self) -> None: ...


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    warmup: float = 0.0  # share of the steps over which the rate rises from zero
    decay: float = 0.0  # share of the steps, at the end, over which it falls to zero

    def rate(self, step: int) -> float:
        rising = (step + 1) / max(self.warmup * self.steps, 1)
        falling = (self.steps - step) / max(self.decay * self.steps, 1)
        return min(1.0, rising, falling)


class Phases:
    """Shares out `max_seconds` among the phases of one fit."""

    def __init__(self, options: TrainOptions) -> None:
        self._options, self._started = options, time.monotonic()

    def options(self, time_share: float = 1.0) -> TrainOptions:
        """For the next phase, which may take this share of the time that is left."""
        if self._options.max_seconds is None:
            return self._options
        left = max(self._options.max_seconds - (time.monotonic() - self._started), 1e-6)
        return replace(self._options, max_seconds=left * time_share)


@dataclass
class _Position:
    """How far a training has come."""

    queue: Tensor  # rows that are next in turn
    done: int = 0
    is_over: bool = False
    curve: list[tuple[int, float]] = field(default_factory=list)
    losses: list[Tensor] = field(default_factory=list)  # since the curve's last point

    def next_batch(self, rows: int, size: int) -> Tensor:
        """Every row once before any comes twice. A batch larger than the table holds rows several times."""
        while len(self.queue) < size:
            self.queue = torch.cat([self.queue, torch.randperm(rows, device=self.queue.device)])
        batch, self.queue = self.queue[:size], self.queue[size:]
        return batch

    def state_dict(self) -> dict[str, Any]:
        return vars(self)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        device = self.queue.device
        vars(self).update(state)
        self.queue, self.losses = self.queue.to(device), [loss.to(device) for loss in self.losses]


def train(
    network: nn.Module,
    loss_of: Callable[[Tensor], Tensor],
    rows: int,
    optimizers: Sequence[Optimizer],
    schedule: Schedule,
    hardware: Hardware,
    options: TrainOptions,
    after_step: Callable[[int], bool | None] | None = None,
    carried: Sequence[Stateful] = (),
) -> TrainingLog:
    """Minimise `loss_of(row indices)`. Training ends early once `after_step(steps done)` is true.

    To resume exactly, all that a step changes must be in `network`, the optimisers, torch's global
    generator or `carried`.
    """
    full_rates = [group["lr"] for group in _groups(optimizers)]
    position = _Position(torch.empty(0, dtype=torch.long, device=hardware.device))
    if options.savepoints:
        options.savepoints.open([position, network, *optimizers, *carried], hardware)
    groups = list(zip(_groups(optimizers), full_rates, strict=True))
    deadline = time.monotonic() + (options.max_seconds or math.inf)
    every = max(schedule.steps // CURVE_POINTS, 1)
    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[loss]}"))
    with Progress(
        *columns, console=Console(stderr=True), disable=not options.progress, transient=True
    ) as bar:
        task = bar.add_task("training", total=schedule.steps, completed=position.done, loss="")
        while not position.is_over:
            rate = schedule.rate(position.done)
            if options.max_seconds:
                time_left = max(deadline - time.monotonic(), 0) / options.max_seconds
                rate = min(rate, time_left / _CLOCK_DECAY_SHARE)
            for group, full_rate in groups:
                group["lr"] = full_rate * rate
            loss = loss_of(position.next_batch(rows, schedule.batch))
            if loss.requires_grad:  # or else `loss_of` has set the gradients itself
                loss.backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()
            position.losses.append(loss.detach())
            done = position.done = position.done + 1
            is_stopped = (after_step is not None and after_step(done)) or time.monotonic() > deadline
            position.is_over = is_stopped or done >= schedule.steps
            # Reading the loss makes a GPU wait, so it is read only for a point of the curve.
            if position.is_over or done % every == 0:
                mean_loss = torch.stack(position.losses).mean().item()
                if not math.isfinite(mean_loss):
                    raise _diverged(done)
                position.curve.append((done, mean_loss))
                position.losses.clear()
                bar.update(task, completed=done, loss=f"loss {mean_loss:.4f}")
            if options.savepoints:
                options.savepoints.save_if_due(is_last=position.is_over)
    if not all(weight.isfinite().all() for weight in network.parameters()):
        raise _diverged(position.done)
    return TrainingLog(position.done, str(hardware.device), hardware.precision, position.curve)


def _groups(optimizers: Sequence[Optimizer]) -> list[dict[str, Any]]:
    return [group for optimizer in optimizers for group in optimizer.param_groups]


def _diverged(step: int) -> TabUniteError:
    return TabUniteError(f"training diverged: the loss was NaN by step {step}; try a lower learning_rate")
