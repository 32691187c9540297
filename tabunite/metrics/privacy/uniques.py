"""Real people who are like nobody else, and come out all the same.

Among many rows, or coarse ones, a few copies vanish in the share of rows that match by chance. Chance
seldom meets an unusual person, though, so the count is also made among the most unusual alone.
"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabunite.metrics.privacy.chance import without_restated
from tabunite.metrics.registry import STANDARD_ERRORS
from tabunite.metrics.results import Gated, NotScorableError, Scores
from tabunite.metrics.tables import AlignedColumn, Rows, Tables

_MOST_UNUSUAL = (1.0, 0.5, 0.25, 0.1)  # shares of the unique people
_UNEVENNESS = 0.1  # an honest model meets real rows a little more or less often than fresh real ones do
_RARE_RUN = 1e-4
_LEAST_ODDS = 0.45  # sorting an honest table brings its chance matches together


def score_copied_people(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    by_view = [list(_counts(tables, view)) for view in tables.views]
    if not (counts := [count for each in by_view for count, _ in each]):
        raise NotScorableError("no real person is unique")
    failing = [each for each in [*counts, _longest_run(tables)] if each.excess() > 0]
    scores.add_gated("copied_people", *max(failing or counts[:1], key=Gated.excess))
    if whole_rows := by_view[0]:
        scores.metrics |= {"unique_people": whole_rows[0][1], "possibly_pasted": _possibly_pasted(whole_rows)}


def _possibly_pasted(counts: list[tuple[Gated, float]]) -> float:
    """How many of the unique people who come out may have been pasted in.

    Chance is no excuse here, since a generator that redraws its copies leaves all that room to pasted rows.
    But people who are picked at random bring their share of the unusual with them.
    """
    (met, unique), *unusual = counts
    # Poisson's upper bound, two standard errors away.
    bounds = [(math.sqrt(count.value + 1) + 1) ** 2 * unique / among for count, among in unusual]
    return float(min(met.value, *bounds))


def _counts(tables: Tables, view: list[AlignedColumn]) -> Iterator[tuple[Gated, float]]:
    """Unique real rows in the output, and how many were looked for.

    The ideal is the highest of three estimates of how many chance puts there.
    """
    train, made = tables.train, pd.Index(tables.synthetic.hashes(view))
    members, holders = _distinct(train, view)
    unique, twins = members.take(holders == 1), members.take(holders == 2)
    if not len(unique):
        return
    outsiders = unique.take(slice(0))
    if tables.outsiders is not None:
        outsiders, shared = _distinct(tables.outsiders, view)
        outsiders = outsiders.take((shared == 1) & ~np.isin(outsiders.hashes(view), members.hashes(view)))
    rarity, twin_rarity, outside_rarity = _rarities(members, view, [unique, twins, outsiders])
    met, met_outside = (pd.Index(rows.hashes(view)).isin(made) for rows in (unique, outsiders))
    met_shuffled = _chance_if_shuffled(tables.synthetic, without_restated(view, train), unique)
    # Good-Turing: a fresh row meets a unique person as often as a real one has exactly one twin.
    per_twins = 2 * len(made) / holders.sum()
    for share in _MOST_UNUSUAL:
        least = np.quantile(rarity, 1 - share) if share < 1 else -np.inf
        among, outside = rarity >= least, met_outside[outside_rarity >= least]
        draws = per_twins * np.sum(twin_rarity >= least)
        estimates = [-among.sum() * math.expm1(-draws / among.sum()), met_shuffled[among].sum()]
        weight = per_twins  # what one coincidence more or less would do to the better estimate
        if len(outside):
            estimates.append(outside.mean() * among.sum())
            weight = min(weight, among.sum() / len(outside))
        ideal = max(estimates)
        variance = (ideal + 2 * max(weight, 1)) * (1 + weight) + (_UNEVENNESS * ideal) ** 2
        # One person's rows coincide together.
        noise = math.sqrt(variance * among.sum() / unique.take(among).headcount)
        yield Gated(met[among].sum(), ideal, noise), float(among.sum())


def _chance_if_shuffled(synthetic: Rows, view: list[AlignedColumn], real: Rows) -> np.ndarray:
    """How likely each real row is to turn up if the synthetic columns are shuffled apart."""
    expected = np.full(len(real), float(len(synthetic)))
    for column in view:
        shares = pd.Series(synthetic.hashes([column])).value_counts(normalize=True, sort=False)
        expected *= shares.reindex(real.hashes([column]), fill_value=0).to_numpy()
    return -np.expm1(-expected)


def _longest_run(tables: Tables) -> Gated:
    """Unique people who follow one another with no new row between them, as in a block that was pasted in."""
    members, holders = _distinct(tables.train, tables.columns)
    made = pd.Index(pd.unique(tables.synthetic.hashes(tables.columns)))
    held = np.append(holders, 0)[pd.Index(members.hashes(tables.columns)).get_indexer(made)]
    is_met = held[held < 2] == 1
    if is_met.all() or not is_met.any():
        return Gated(0, 0, 0)
    longest = np.diff(np.flatnonzero(np.r_[True, ~is_met, True])).max() - 1
    by_chance = math.log(_RARE_RUN / is_met.sum()) / math.log(max(is_met.mean(), _LEAST_ODDS))
    return Gated(longest, 0, by_chance / STANDARD_ERRORS)


def _distinct(rows: Rows, view: list[AlignedColumn]) -> tuple[Rows, np.ndarray]:
    """The distinct rows, and how many people hold each."""
    _, first, twin = np.unique(rows.hashes(view), return_index=True, return_inverse=True)
    cells = Rows({column.name: rows[column] for column in view}, rows.people)
    return cells.take(first), rows.holders(twin, len(first))


def _rarities(members: Rows, view: list[AlignedColumn], groups: list[Rows]) -> list[np.ndarray]:
    """How surprising each row's cells are. The last group is not among the members, so it adds itself."""
    rarities = [np.zeros(len(rows)) for rows in groups]
    for column in view:
        counts = pd.Series(members.hashes([column])).value_counts(sort=False)
        for rarity, rows in zip(rarities, groups, strict=True):
            rarity -= np.log(
                counts.reindex(rows.hashes([column]), fill_value=0).to_numpy() + (rows is groups[-1])
            )
    return rarities
