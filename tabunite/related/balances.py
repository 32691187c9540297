"""A running balance: the one before, plus or minus each row's amount.

The sign may follow from a label, such as credit or debit, or the two may stand in columns of their own. An
empty amount is zero. A plain rule can say neither.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import permutations

import numpy as np

from tabunite.columns.base import Values
from tabunite.columns.numbers import NumberColumn
from tabunite.related.memory import before
from tabunite.rules.arithmetic import SPARE_ROWS, is_rounded_from
from tabunite.rules.base import Columns, number_column
from tabunite.rules.chance import slips
from tabunite.rules.evidence import Evidence

_MOST_LABELS = 32


@dataclass(frozen=True)
class Balance:
    column: str
    plus: str | None
    minus: str | None = None
    label: str | None = None
    turned: list[float] = field(
        default_factory=list
    )  # the labels under which the amount counts the other way
    opens_at_zero: bool = False

    @property
    def names(self) -> list[str]:
        return [before(self.column), *filter(None, [self.plus, self.minus, self.label]), self.column]

    def change(self, values: Values) -> np.ndarray:
        plus, minus = (
            np.nan_to_num(values[name]) if name else np.zeros(1) for name in (self.plus, self.minus)
        )
        return (
            np.where(np.isin(values[self.label], self.turned), -1, 1) * plus if self.label else plus - minus
        )

    def compute(self, values: Values, columns: Columns, is_first: np.ndarray) -> np.ndarray:
        """Where no balance comes before it, or it was drawn empty, it stays as it is."""
        earlier = np.where(is_first & self.opens_at_zero, 0, values[before(self.column)])
        exact = number_column(columns, self.column).precision.round(earlier + self.change(values))
        return np.where(np.isnan(exact + values[self.column]), values[self.column], exact)

    def describe(self) -> str:
        terms = [f"{sign} {name}" for sign, name in (("+", self.plus), ("-", self.minus)) if name]
        change = f"+ or - {self.plus}, as {self.label} says" if self.label else " ".join(terms)
        return f"{self.column} = {before(self.column)} {change}"


def find_balances(evidence: Evidence, numbers: list[str], own: Collection[str]) -> list[Balance]:
    """`numbers` are the columns whose value in the row before is in the evidence."""
    if not evidence.statistics.policy.is_safe:
        return []
    amounts = [x for x in numbers if x in evidence.moderate and type(evidence.columns[x]) is NumberColumn]
    found: list[Balance] = []
    for name in amounts:
        if not any(name in each.names for each in found):
            others = [x for x in amounts if x != name and all(x != each.column for each in found)]
            candidates = _candidates(name, others, evidence, own)
            if balance := next((each for each in candidates if _holds(each, evidence)), None):
                found.append(_with_opening(balance, evidence))
    return found


def _candidates(name: str, amounts: list[str], evidence: Evidence, own: Collection[str]) -> Iterator[Balance]:
    values, step = evidence.values, number_column(evidence.columns, name).precision.step or 1e-6
    moves = values[name] - values[before(name)]
    probe = evidence.sample.values
    seen = probe[name] - probe[before(name)]

    def fits(change: np.ndarray, wanted: np.ndarray) -> bool:
        return bool((np.abs(change - wanted) > step / 2).sum() <= 0.02 * np.isfinite(seen).sum())

    for amount in (each for each in amounts if fits(np.abs(np.nan_to_num(probe[each])), np.abs(seen))):
        yield from (Balance(name, amount), Balance(name, None, amount))
        is_turned = moves * values[amount] < 0
        for label in own:
            counts = evidence.statistics.counts(np.where(is_turned, values[label], np.nan))
            if 0 < len(counts) <= _MOST_LABELS and label not in (name, amount):
                yield Balance(name, amount, label=label, turned=counts.index.tolist())
    pairs = (Balance(name, *pair) for pair in permutations(amounts, 2))
    yield from (each for each in pairs if fits(each.change(probe), seen))


def _fits(balance: Balance, evidence: Evidence, earlier: np.ndarray | float) -> np.ndarray:
    column = number_column(evidence.columns, balance.column)
    return is_rounded_from(evidence.values[column.name], earlier + balance.change(evidence.values), column)


def _holds(balance: Balance, evidence: Evidence) -> bool:
    now, earlier = evidence.values[balance.column], evidence.values[before(balance.column)]
    fits, statistics = _fits(balance, evidence, earlier), evidence.statistics
    # A label that is too rare to be listed is no evidence either way.
    is_known = (
        evidence.columns[balance.label].allows(evidence.values[balance.label]) if balance.label else True
    )
    broken, telling = ~np.isnan(now + earlier) & ~fits & is_known, fits & (now != earlier)
    witnesses = statistics.people_in(telling)
    return bool(witnesses >= SPARE_ROWS and statistics.people_in(broken) <= slips(witnesses))


def _with_opening(balance: Balance, evidence: Evidence) -> Balance:
    is_first = np.isnan(evidence.values[before(balance.column)]) & ~np.isnan(evidence.values[balance.column])
    return replace(
        balance, opens_at_zero=bool(is_first.any() and _fits(balance, evidence, 0.0)[is_first].mean() > 0.99)
    )
