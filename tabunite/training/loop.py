"""The one training loop: batches, the rate's decay, weight averaging, stopping and progress."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from rich.console import Console
from rich.progress import Progress, TextColumn
from torch import Tensor, nn
from torch.optim import Optimizer

from tabunite.errors import TabUniteError
from tabunite.training.hardware import Hardware
from tabunite.training.options import TrainingLog, TrainOptions

CURVE_POINTS = 100
_CLOCK_DECAY_SHARE = 0.5  # under `max_seconds`, the rate falls to zero over this share of the time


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


def train(
    network: nn.Module,
    loss_of: Callable[[Tensor], Tensor],
    rows: int,
    optimizers: Sequence[Optimizer],
    schedule: Schedule,
    hardware: Hardware,
    options: TrainOptions,
    after_step: Callable[[int], bool] | None = None,
) -> TrainingLog:
    """Minimise `loss_of(row indices)`. Training ends early once `after_step(steps done)` is true."""
    groups = [(group, group["lr"]) for optimizer in optimizers for group in optimizer.param_groups]
    deadline = time.monotonic() + (options.max_seconds or math.inf)
    every = max(schedule.steps // CURVE_POINTS, 1)
    curve: list[tuple[int, float]] = []
    losses: list[Tensor] = []
    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[loss]}"))
    with Progress(
        *columns, console=Console(stderr=True), disable=not options.progress, transient=True
    ) as bar:
        task = bar.add_task("training", total=schedule.steps, loss="")
        batches = _batches(rows, schedule.batch, hardware.device)
        for done in range(1, schedule.steps + 1):
            rate = schedule.rate(done - 1)
            if options.max_seconds:
                time_left = max(deadline - time.monotonic(), 0) / options.max_seconds
                rate = min(rate, time_left / _CLOCK_DECAY_SHARE)
            for group, full_rate in groups:
                group["lr"] = full_rate * rate
            loss = loss_of(next(batches))
            loss.backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()
            losses.append(loss.detach())
            stop = (after_step is not None and after_step(done)) or time.monotonic() > deadline
            # Reading the loss makes a GPU wait, so it is read only for a point of the curve.
            if stop or done % every == 0 or done == schedule.steps:
                curve.append((done, torch.stack(losses).mean().item()))
                losses.clear()
                if not math.isfinite(curve[-1][1]):
                    raise _diverged(done)
                bar.update(task, completed=done, loss=f"loss {curve[-1][1]:.4f}")
            if stop:
                break
    if not all(weight.isfinite().all() for weight in network.parameters()):
        raise _diverged(done)
    return TrainingLog(done, str(hardware.device), hardware.precision, curve)


def _diverged(step: int) -> TabUniteError:
    return TabUniteError(f"training diverged: the loss was NaN by step {step}; try a lower learning_rate")


def _batches(rows: int, size: int, device: torch.device) -> Iterator[Tensor]:
    """Every row once before any comes twice. A batch larger than the table holds rows several times."""
    queue = torch.empty(0, dtype=torch.long, device=device)
    while True:
        while len(queue) < size:
            queue = torch.cat([queue, torch.randperm(rows, device=device)])
        yield queue[:size]
        queue = queue[size:]
