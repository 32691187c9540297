"""The leaderboard as people read it: one table a data set, one row a model, best first."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby
from textwrap import shorten
from typing import Any

from tabunite.bench.cache.home import Home
from tabunite.bench.results import database
from tabunite.metrics.gate import CHECKS, Outcome, gaps
from tabunite.metrics.registry import HEADLINES, PERCENT, SHOWN, Metric

_CAUSE_WIDTH = 80
# A data set is ranked by the first of these that it has scores for.
_RANKS = " ".join(
    f"WHEN bool_or(bool_or(metric = '{name}')) OVER (PARTITION BY dataset, split) "
    f"THEN max(rank) FILTER (metric = '{name}')"
    for name in (*HEADLINES[:2], "c2st_aggregates_holdout", "c2st_aggregates", "c2st_tables")
)
_QUERY = f"""
    SELECT dataset, split, model, effort, policy, settings, sampler_steps, is_control,
        CASE {_RANKS} END AS rank,
        map(list(coalesce(metric, '')), list(mean)) AS means, any_value(failure) AS failure,
        map(list(coalesce(metric, '')), list(spread)) AS spreads,
        list_sort(list_distinct(flatten(list(failed_checks)))) AS failed_checks
    FROM leaderboard WHERE list_contains(?, dataset)
    GROUP BY dataset, split, model, effort, policy, settings, sampler_steps, is_control
    ORDER BY dataset, split, rank NULLS LAST, is_control, model, effort, policy, settings"""


@dataclass(frozen=True)
class Board:
    title: str
    rows: list[dict[str, str]]  # cells by heading


def boards(home: Home, datasets: Collection[str]) -> list[Board]:
    with database.in_memory(home) as connection:
        entrants = database.as_records(connection.sql(_QUERY, params=[list(datasets)]))
    groups = groupby(entrants, key=lambda entrant: (entrant["dataset"], entrant["split"]))
    return [_board(dataset, split, list(group)) for (dataset, split), group in groups]


def _board(dataset: str, split: str, entrants: list[dict[str, Any]]) -> Board:
    metrics = [each for each in SHOWN if each.heading and any(each.name in row["means"] for row in entrants)]
    ideal = entrants[0]["means"].get("dcr_share_ideal")
    about = f" ({split} split{f', ideal DCR share {ideal:.3f}' if ideal else ''})"
    title = dataset + (about if split else "")
    rows = [
        {"rank": str(entrant["rank"] or ""), "model": _label(entrant)}
        | {metric.heading: _cell(entrant, metric) for metric in metrics}
        | {"gate": _gate(entrant)}
        for entrant in entrants
    ]
    # A control scores the same at every effort, and is shown once.
    return Board(title, [row for place, row in enumerate(rows) if row not in rows[:place]])


def _gate(entrant: dict[str, Any]) -> str:
    if entrant["failure"]:
        has_scores = any(mean is not None for mean in entrant["means"].values())
        return f"{'older scores' if has_scores else 'no scores'}: {shorten(entrant['failure'], _CAUSE_WIDTH)}"
    if entrant["failed_checks"]:
        return "fails " + ", ".join(entrant["failed_checks"])
    means = {name: mean for name, mean in entrant["means"].items() if mean is not None}
    if not all(scores.keys() & means for scores in CHECKS.values()):
        return "not run"
    return Outcome.untested if any(gaps(name, means) for name in CHECKS) else "passes"


def _label(entrant: dict[str, Any]) -> str:
    details = [
        "control" if entrant["is_control"] else entrant["effort"],
        f"{entrant['policy']} policy" if entrant["policy"] != "safe" and not entrant["is_control"] else "",
        entrant["settings"] if entrant["settings"] != "{}" else "",
        f"{entrant['sampler_steps']} sampler steps" if entrant["sampler_steps"] else "",
    ]
    return f"{entrant['model']} ({', '.join(filter(None, details))})"


def _cell(entrant: dict[str, Any], metric: Metric) -> str:
    figures = (entrant["means"].get(metric.name), entrant["spreads"].get(metric.name))
    decimals = 2 if metric.unit == PERCENT else 3
    return "±".join(f"{figure:.{decimals}f}" for figure in figures if figure is not None)
