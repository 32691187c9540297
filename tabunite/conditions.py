"""Conditions on the columns of a modelled table."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Between:
    """A number in the closed range; equal ends ask for one value."""

    low: float = float("-inf")
    high: float = float("inf")


@dataclass(frozen=True)
class OneOf:
    """One of these labels, or of these numbers. `None` stands for a missing cell."""

    values: frozenset[str | float | None]


Condition = Between | OneOf
Where = Mapping[str, Condition]
