"""What scoring returns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tabunite.metrics.registry import STANDARD_ERRORS


class NotScorableError(Exception):
    """These tables cannot be given this score. The message is the reason."""


class Gated(NamedTuple):
    """A score, what fresh real rows would get, and the standard error of the difference."""

    value: float
    ideal: float
    noise: float

    def excess(self) -> float:
        return self.value - self.ideal - STANDARD_ERRORS * self.noise


@dataclass
class Scores:
    metrics: dict[str, float] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # metric name: reason
    details: dict[str, Any] = field(default_factory=dict)  # by column and by pair; never a cell's value
    notes: list[str] = field(default_factory=list)  # all subsampling, in words
    places: dict[str, str] = field(default_factory=dict)  # metric name: the table or column that set it

    def note_sample(self, what: str, used: int, available: int) -> None:
        if used < available:
            self.notes.append(f"{what}: a random {used:,} of {available:,} rows.")

    def add_gated(self, name: str, value: float, ideal: float, noise: float) -> None:
        self.metrics |= {name: float(value), f"{name}_ideal": float(ideal), f"{name}_noise": float(noise)}

    def add_worst(self, name: str, found: Mapping[str, Gated]) -> None:
        """The score of the place that fails by the most or, if none does, has the most to show."""
        place = max(found, key=lambda each: (found[each].value > 0, found[each].excess()))
        self.add_gated(name, *found[place])
        self.places[name] = place

    def update(self, other: "Scores") -> None:
        self.metrics |= other.metrics
        self.skipped |= other.skipped
        self.details |= other.details
        self.notes += other.notes
        self.places |= other.places

    def gated(self, name: str) -> Gated:
        return Gated(*(self.metrics[name + part] for part in ("", "_ideal", "_noise")))


def share_noise(ideal: float, rows: float, reference_rows: float) -> float:
    """The standard error between two shares of rows. Two rows added to each side keep it above zero."""
    share = (ideal * reference_rows + 2) / (reference_rows + 4)
    return math.sqrt(share * (1 - share) * (1 / rows + 1 / reference_rows))
