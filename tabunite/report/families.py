"""Views of histories and related tables: children per parent, gaps, transitions and trends across keys."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from tabunite.metrics.related.database import Database, link_name
from tabunite.metrics.related.structure import joined
from tabunite.metrics.related.summaries import Histories, order_column, readable
from tabunite.metrics.results import Scores
from tabunite.metrics.tables import MISSING, AlignedColumn, Rows
from tabunite.report.distributions import Distribution, distribution
from tabunite.report.estimates import Comparison, Outcome, by_group
from tabunite.report.levels import Levels

_TRANSITIONS, _TRENDS = 3, 6  # of each table, and in all
_HOURS, _MINUTES = 24, 24 * 60


@dataclass(frozen=True)
class Chart:
    title: str
    remark: str
    shown: Distribution


@dataclass(frozen=True)
class FamilyViews:
    children: list[Chart]
    gaps: list[Chart]
    transitions: list[Chart]
    trends: list[Comparison]


def family_views(database: Database, scores: Scores, seed: int) -> FamilyViews:
    gaps: list[Chart] = []
    transitions: list[Chart] = []
    for table in database.sequences:
        both = [Histories.of(database, side, table) for side in (database.train, database.synthetic)]
        if all(np.any(each.steps.parents >= 0) for each in both):
            gaps += _gaps(database, table, both)
            transitions += sorted(_transitions(database, table, both), key=_change)[:_TRANSITIONS]
    trends = list(islice(_trends(database, scores, seed), _TRENDS))
    return FamilyViews(list(_children(database, scores)), gaps, transitions, trends)


def _children(database: Database, scores: Scores) -> Iterator[Chart]:
    column, distances = AlignedColumn("children", "number"), scores.details.get("children_distance", {})
    links = [link for link in database.links if link_name(link) in distances]
    for link in sorted(links, key=lambda each: -distances[link_name(each)]["distance"]):
        real, made = (
            Rows({column.name: side.counts(link).astype(float)}, side.rows[link[1].table].people)
            for side in (database.train, database.synthetic)
        )
        remark = f"KS distance {distances[link_name(link)]['distance']:.3f}"
        yield Chart(link_name(link), remark, distribution(column, real, made))


def _steps(histories: Histories, name: str, values: np.ndarray) -> Rows:
    """One row for each step within a history."""
    people = None if histories.rows.people is None else histories.rows.people[1:]
    owners = histories.steps.parents
    return Rows({name: values}, owners if people is None else people).take(owners >= 0)


def _gaps(database: Database, table: str, both: list[Histories]) -> Iterator[Chart]:
    if (order := order_column(database, table)) is None or not order.numeric:
        return
    column = AlignedColumn("gap", "number")
    real, made = (_steps(each, column.name, np.diff(readable(each.rows[order]))) for each in both)
    unit, factor = "steps", 1
    if order.kind == "datetime":
        usual = np.quantile(np.nan_to_num(real[column]), 0.9)
        units = (("days", 1), ("hours", _HOURS), ("minutes", _MINUTES), ("seconds", 60 * _MINUTES))
        unit, factor = next((each for each in units if usual * each[1] >= 1), units[0])
    real, made = (Rows({column.name: (x[column] * factor).round(4)}, x.people) for x in (real, made))
    yield Chart(f"{table}.{order.name}", f"{unit} from one row to the next", distribution(column, real, made))


def _transitions(database: Database, table: str, both: list[Histories]) -> Iterator[Chart]:
    for column in (each for each in database.columns(table) if not each.numeric):
        levels = Levels.of(column, both[0].rows)
        if (count := len(levels.names)) < 2:
            continue
        # The marks keep two right-to-left labels on their own sides of the arrow.
        names = [
            f"\u2068{first}\u2069 → \u2068{second}\u2069" for first, second in product(levels.names, repeat=2)
        ]
        pairs = AlignedColumn("pair", "category", np.array(["", *names], object))
        sides = []
        for each in both:
            codes = levels.codes(each.rows)
            steps = np.where(
                np.minimum(codes[:-1], codes[1:]) >= 0, 1 + codes[:-1] * count + codes[1:], MISSING
            )
            sides.append(_steps(each, pairs.name, steps))
        bars = distribution(pairs, *sides).bars
        yield Chart(f"{table}.{column.name}", "from one row to the next", Distribution(bars))


def _change(chart: Chart) -> float:
    return -sum(abs(bar.real - bar.synthetic) for bar in chart.shown.bars)


def _trends(database: Database, scores: Scores, seed: int) -> Iterator[Comparison]:
    """The worst pairs of a child's column and its parent's, each column once."""
    found, rng, used = scores.details.get("key_trend_error", {}), np.random.default_rng(seed), set[str]()
    pairs = [
        (pair, link) for link in database.links for pair in found.get(link_name(link), {}).get("pairs", ())
    ]
    for pair, link in sorted(pairs, key=lambda each: -each[0]["shared_bins"])[: 10 * _TRENDS]:
        if used.isdisjoint(pair["columns"]):
            (columns, real), (_, made) = (
                joined(database, x, link, rng) for x in (database.train, database.synthetic)
            )
            own, above = (next(x for x in columns if x.name == name) for name in pair["columns"])
            own, above = (above, own) if own.kind == "datetime" else (own, above)
            outcome = Outcome.of(own, real)
            if comparison := outcome and by_group(outcome, Levels.of(above, real), real, made):
                used.update(pair["columns"])
                yield comparison
