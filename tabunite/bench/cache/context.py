"""What the store lends to a long step. None of it changes the step's result."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class StepContext:
    resume: Path  # a folder that outlives a killed or failed attempt
    locks: Path
    launch: Callable[..., Any] | None  # (command, request, limit in seconds) -> the program's answer
    limit_seconds: float | None
    # The step fills these in.
    extra_seconds: list[float] = field(default_factory=lambda: [0.0, 0.0])  # by the clock and on the CPU
    watched: dict[str, str] = field(default_factory=dict)  # SHA-256 by path; a change makes the result stale

    def add_seconds(self, by_clock: float, on_cpu: float) -> None:
        self.extra_seconds[0] += by_clock
        self.extra_seconds[1] += on_cpu
