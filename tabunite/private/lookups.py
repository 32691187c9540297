"""Columns that follow from another, as a state does from its city.

A mixture that is fitted to noisy marginals blurs such a pair. So where it nearly shows one, the ledger counts
the rows that break it, and if hardly any do it becomes a rule.
"""

from collections.abc import Mapping

import numpy as np

from tabunite.columns.base import Column
from tabunite.columns.labels import LabelColumn
from tabunite.models.private.bins import Bins
from tabunite.privacy.ledger import Ledger
from tabunite.rules.base import number_column
from tabunite.rules.lookup import Lookup

TO_MEASURE, _TO_COUNT = 0.02, 0.005  # shares of what is left of the budget
_NEARLY = 0.8  # the share of rows that follow in the mixture
_MOST_IN_COMMONEST = 0.6  # or the follower nearly follows from anything
_MOST_BROKEN = 0.015


def may_follow(leader: Bins, follower: Bins, table: np.ndarray) -> bool:
    """`table` has the mixture's share for each of the leader's states, by each of the follower's."""
    has_keys = len(leader.shares) == leader.size and np.array_equal(leader.lows, leader.highs)
    is_value = (follower.within == 1) & (np.equal(follower.lows, follower.highs) if follower.lows else True)
    has_results = np.dot(follower.shares, is_value) > 1 - 2 * _MOST_BROKEN
    is_full = not (leader.is_empty.any() or follower.is_empty.any())
    is_telling = follower.masses.max() < _MOST_IN_COMMONEST and table.max(axis=1).sum() > _NEARLY
    return bool(has_keys and has_results and is_full and is_telling)


def confirmed(
    ledger: Ledger, names: tuple[str, str], follower: Bins, table: np.ndarray, rows: float
) -> np.ndarray | None:
    """The follower's state for each of the leader's, if the real rows keep to that."""
    results = np.where(np.bincount(follower.states, follower.within) > 0, table, -np.inf).argmax(axis=1)
    is_broken, share = np.arange(follower.size) != results[:, None], _TO_COUNT * ledger.left
    broken = ledger.count_cells("measuring marginals", share, names, is_broken)
    return results if broken + ledger.deviation(share) < _MOST_BROKEN * rows else None


def as_rule(
    names: tuple[str, str], results: np.ndarray, bins: Mapping[str, Bins], columns: Mapping[str, Column]
) -> Lookup:
    keys, values = (_values(name, bins[name], columns) for name in names)
    is_shown = ~np.isnan(keys)
    return Lookup(names=list(names), keys=keys[is_shown].tolist(), results=values[results][is_shown].tolist())


def _values(name: str, bins: Bins, columns: Mapping[str, Column]) -> np.ndarray:
    """Of each state's commonest bin. A state that is never drawn has none."""
    commonest = [np.argmax(np.equal(bins.states, state) * (1 + bins.within)) for state in range(bins.size)]
    if isinstance(column := columns[name], LabelColumn):
        return np.array(
            [column.labels.index(x) if x in column.labels else np.nan for x in bins.labels or ()]
        )[commonest]
    return number_column(columns, name).snap(np.add(bins.lows, bins.highs)[commonest] / 2 * (bins.step or 1))
