"""The leaderboard as people read it: one table a data set, one row a model, best first."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby
from textwrap import shorten
from typing import Any

from tabunite.bench.cache.home import Home
from tabunite.bench.results import database
from tabunite.metrics.gate import CHECKS

RANKED_BY = "c2st_xgboost"
_CAUSE_WIDTH = 80
_COLUMNS = {  # heading and decimals
    "c2st_xgboost": ("C2ST XGBoost", 3),
    "c2st_logistic": ("C2ST logistic", 3),
    "auc": ("AUC", 3),
    "rmse": ("RMSE", 3),
    "shape_error": ("shape err%", 2),
    "trend_error_shared_bins": ("trend err%", 2),
    "alpha_precision": ("alpha prec.", 3),
    "beta_recall": ("beta recall", 3),
    "c2st_svc": ("C2ST SVC", 3),
    "utility_categorical": ("learners' F1", 3),
    "utility_continuous": ("learners' R2", 3),
    "dcr_share": ("DCR share", 3),
    "membership_auc": ("member AUC", 3),
}
_QUERY = f"""
    SELECT dataset, split, model, effort, policy, settings, sampler_steps, is_control,
        max(rank) FILTER (metric = '{RANKED_BY}') AS rank,
        map(list(coalesce(metric, '')), list(mean)) AS means, any_value(failure) AS failure,
        map(list(coalesce(metric, '')), list(spread)) AS spreads,
        list_sort(list_distinct(flatten(list(failed_checks)))) AS failed_checks
    FROM leaderboard WHERE list_contains(?, dataset)
    GROUP BY ALL ORDER BY dataset, split, rank NULLS LAST, is_control, model, effort, policy, settings"""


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
    metrics = [metric for metric in _COLUMNS if any(metric in entrant["means"] for entrant in entrants)]
    ideal = entrants[0]["means"].get("dcr_share_ideal")
    about = f" ({split} split{f', ideal DCR share {ideal:.3f}' if ideal else ''})"
    title = dataset + (about if split else "")
    rows = [
        {"rank": str(entrant["rank"] or ""), "model": _label(entrant)}
        | {_COLUMNS[metric][0]: _cell(entrant, metric) for metric in metrics}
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
    is_whole = all(scores.keys() & entrant["means"] for scores in CHECKS.values())
    return "passes" if is_whole else "not run"


def _label(entrant: dict[str, Any]) -> str:
    details = [
        "control" if entrant["is_control"] else entrant["effort"],
        f"{entrant['policy']} policy" if entrant["policy"] != "safe" and not entrant["is_control"] else "",
        entrant["settings"] if entrant["settings"] != "{}" else "",
        f"{entrant['sampler_steps']} sampler steps" if entrant["sampler_steps"] else "",
    ]
    return f"{entrant['model']} ({', '.join(filter(None, details))})"


def _cell(entrant: dict[str, Any], metric: str) -> str:
    figures = (entrant["means"].get(metric), entrant["spreads"].get(metric))
    return "±".join(f"{figure:.{_COLUMNS[metric][1]}f}" for figure in figures if figure is not None)
