"""The figures that a paper printed, in the units of our own scores."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

FILE = Path(__file__).with_name("figures.csv")


class Published(NamedTuple):
    table: str
    dataset: str
    model: str
    metric: str
    value: float
    spread: float | None


@cache
def published_figures(source: str) -> tuple[Published, ...]:
    """In the order in which the paper has them."""
    return tuple(
        Published(
            row["source_table"],
            row["dataset"],
            row["model"],
            row["metric"],
            float(row["value"]),
            float(row["spread"]) if row["spread"] else None,
        )
        for row in csv.DictReader(FILE.read_text(encoding="utf-8").splitlines())
        if row["source"] == source
    )
