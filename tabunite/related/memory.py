"""What each history has held so far. Training replays the real rows through it, and drawing the new ones."""

from typing import Any

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.labels import LabelColumn
from tabunite.related.habits import FEW_LABELS, Habits, Tally
from tabunite.related.rows import finite, ratio
from tabunite.rules.base import Columns, number_column

TICKS = "(ticks)"  # among a row's values: its time, as its clock counts it
_REMEMBERED, _NAMED = (
    48,
    6,
)  # the latest different labels of a history, and those that are options of their own
_UNSEEN, _EMPTY = -2, -1
_FADING = 0.6
_DONORS = 8


def before(name: str) -> str:
    return f"{name} (row before)"


class Memory:
    """Arrays have a row for each owner, and `at` picks owners. It may name one several times."""

    def __init__(self, habits: Habits, columns: Columns, counts: np.ndarray, plans: Values) -> None:
        """`plans` holds each owner's mean of a tally and its choice of a series, by their names."""
        self._habits, self._columns, self._plans, owners = habits, columns, plans, len(counts)
        self.left, self.done = counts.astype(np.int64), np.zeros(owners, np.int64)
        self.last: Values = {}
        self._owners = owners
        self._moves = {name: np.full(owners, np.nan) for name in habits.moving}
        remembered = [*habits.recalled, *(each.column for each in habits.tallies if each.sort == "new")]
        self._recent = {name: np.full((owners, _REMEMBERED), _UNSEEN, np.int32) for name in remembered}
        # For each tally: its sum, the sum of its squares, the rows that had it, and their calendar's factors.
        self.sums = {each.name: np.zeros((4, owners)) for each in habits.tallies}
        # Fading sums of a number and of its factors: over all rows, and then over each phase of its period.
        self._fading = {
            each.name: np.zeros((2, owners, 1 + each.period))
            for each in habits.tallies
            if each.sort == "mean" and (each.ticks or each.period)
        }

    def previous(self, name: str, at: np.ndarray) -> np.ndarray:
        return self.last[name][at] if name in self.last else np.full(len(at), np.nan)

    def needed(self, tally: str, at: np.ndarray) -> np.ndarray:
        """What the rows that are left must average for the history to meet its plan."""
        if tally not in self._plans:
            return np.full(len(at), np.nan)
        plan, (total, _, rows, _) = self._plans[tally][at], self.sums[tally][:, at]
        return plan + (plan * rows - total) / self.left[at]

    def features(self, at: np.ndarray) -> dict[str, Any]:
        """Modelled columns about the rows so far."""
        features: dict[str, Any] = {"(rows before)": self.done[at] * 1.0, "(rows left)": self.left[at] * 1.0}
        for name in self._habits.followed:
            cells, column = self.previous(name, at), self._columns[name]
            is_label = isinstance(column, LabelColumn)
            features[before(name)] = column.to_modelled(cells)[name] if is_label else finite(cells)
        for name, recent in self._recent.items():
            for age in (1, 2) if self._has_few(name) else (1,) if name in self._habits.recalled else ():
                cells = np.where(recent[at, age] < 0, np.nan, recent[at, age])
                features[f"({name} of age {age})"] = self._columns[name].to_modelled(cells)[name]
        for tally in self._habits.tallies:
            needed = self.needed(tally.name, at)
            low = getattr(self._columns[tally.column], "low", 0) if tally.sort == "mean" else 0
            features[f"(needed {tally.name})"] = needed.clip(
                low, None if tally.sort in ("mean", "gap") else 1
            )
        return features

    def expectations(self, at: np.ndarray, ticks: np.ndarray) -> dict[str, np.ndarray]:
        """Modelled columns that say where each number is likely to lie at these times."""
        features: Values = {}
        for tally in (each for each in self._habits.tallies if each.sort == "mean"):
            factors, sums = tally.factors_at(ticks), self.sums[tally.name][:, at]
            found = {"so far": ratio(sums[0], sums[3])}
            if tally.ticks and tally.name in self._plans:
                found["planned"] = self._plans[tally.name][at]
            if tally.ticks:
                found["recent"] = ratio(*self._fading[tally.name][:, at, 0])
            if tally.period:
                found["seasonal"] = ratio(*self._fading[tally.name][:, at, 1 + self.done[at] % tally.period])
            base = self._base(tally, at, ticks) if tally.moves else 0
            features |= {f"({how} {tally.name})": each * factors - base for how, each in found.items()}
            if tally.moves:
                features[f"(last move of {tally.column})"] = self._moves[tally.column][at]
                features[f"(needed move of {tally.column})"] = self.needed(tally.name, at) * factors - base
        return features | {f"(shared {name})": each for name, each in self.shared(at, ticks).items()}

    def shared(self, at: np.ndarray, ticks: np.ndarray) -> Values:
        """The cells that a shared series settles, and NaN for the others."""
        return {each.column: each.at(self._plans[each.name][at], ticks) for each in self._habits.series}

    def _base(self, tally: Tally, at: np.ndarray, ticks: np.ndarray) -> np.ndarray:
        column = number_column(self._columns, tally.column)
        base = self.previous(tally.column, at) / tally.factors_at(self.previous(TICKS, at))
        if tally.name in self._plans:
            base = np.where(np.isnan(base), self._plans[tally.name][at], base)
        return np.where(np.isnan(base), (column.low + column.high) / 2, base * tally.factors_at(ticks))

    def bases(self, at: np.ndarray, ticks: np.ndarray) -> Values:
        """For each number that is drawn as a move: the one before or the plan, moved by the calendar."""
        return {each.column: self._base(each, at, ticks) for each in self._habits.tallies if each.moves}

    def record(self, at: np.ndarray, values: Values) -> None:
        """One more row for each of these owners, none of them twice."""
        for tally in self._habits.tallies:
            cells = self._tallied(tally, at, values)
            is_filled, factors = ~np.isnan(cells), tally.factors_at(values.get(TICKS, cells))
            cells, factors = np.nan_to_num(cells), factors * is_filled
            self.sums[tally.name][:, at] += [cells, cells**2, is_filled, factors]
            if (fading := self._fading.get(tally.name)) is not None:
                for phase in [0, *([1 + self.done[at] % tally.period] if tally.period else [])]:
                    fading[:, at, phase] = _FADING * fading[:, at, phase] + [cells, factors]
        for name, recent in self._recent.items():
            rows, codes = recent[at], _codes(values[name])
            moves = (rows == codes[:, None]).cumsum(axis=1)[:, :-1] == 0  # those in front of this label
            recent[at] = np.column_stack([codes, np.where(moves, rows[:, :-1], rows[:, 1:])])
        for name, base in self.bases(at, values.get(TICKS, np.full(len(at), np.nan))).items():
            self._moves[name][at] = np.where(self.done[at] > 0, values[name] - base, np.nan)
        for name, cells in values.items():
            self.last.setdefault(name, np.full(self._owners, np.nan))[at] = cells
        self.done[at] += 1
        self.left[at] -= 1

    def _tallied(self, tally: Tally, at: np.ndarray, values: Values) -> np.ndarray:
        if tally.sort == "gap":
            return values[TICKS] - self.previous(TICKS, at)
        if tally.sort == "mean":
            return finite(self._columns[tally.column].without_codes(values[tally.column]))
        codes = _codes(values[tally.column])
        if tally.sort == "unusual":
            return (codes != tally.commonest) * 1.0
        if tally.sort == "new":
            return np.where(self.done[at] > 0, self._age(tally.column, at, codes) < 0, np.nan)
        return np.where(self.done[at] > 0, codes != _codes(self.previous(tally.column, at)), np.nan)

    def _age(self, name: str, at: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """How many other labels have come since each of these, or -1 for one that is new."""
        is_same = self._recent[name][at] == codes[:, None]
        return np.where(is_same.any(axis=1), is_same.argmax(axis=1), -1)

    def _has_few(self, name: str) -> bool:
        return len(getattr(self._columns[name], "labels", ())) <= FEW_LABELS

    def _named_age(self, name: str, at: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Of few labels, only the latest goes by its age. The others are learned better by name."""
        ages = self._age(name, at, codes)
        return np.where(ages > 0, -1, ages) if self._has_few(name) else ages

    def _options(self, name: str) -> pd.Index:
        """Each age, then an empty cell, and then each label."""
        labels = getattr(self._columns[name], "labels", ())
        return pd.RangeIndex(_NAMED + 2 + len(labels)).astype(str)

    def to_recalled(self, name: str, at: np.ndarray, cells: np.ndarray) -> pd.Categorical:
        """A label that the history has held is named by its age. No network would learn to copy each one."""
        ages = self._named_age(name, at, codes := _codes(cells))
        options = np.where(ages < 0, _NAMED + 2 + codes, ages.clip(max=_NAMED))
        return pd.Categorical.from_codes(options, self._options(name))

    def from_recalled(
        self, name: str, at: np.ndarray, drawn: pd.Series, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The labels, and whether the history has one of the age that was drawn."""
        options = pd.Categorical(drawn, self._options(name)).codes.astype(np.int64)
        recent, is_new = self._recent[name][at], options > _NAMED
        known = (recent != _UNSEEN).sum(axis=1)
        ages = np.where(options < _NAMED, options, rng.integers(_NAMED, known.clip(_NAMED + 1)))
        codes = np.where(is_new, options - _NAMED - 2, recent[np.arange(len(at)), ages])
        donors = codes[is_new]
        for _ in range(_DONORS):  # the model cannot see all that a history has held
            stale = np.flatnonzero(is_new & (self._named_age(name, at, codes) >= 0))
            if not len(stale):
                break
            codes[stale] = rng.choice(donors, len(stale))
        return np.where(codes < 0, np.nan, codes), codes != _UNSEEN


def _codes(cells: np.ndarray) -> np.ndarray:
    return np.nan_to_num(cells, nan=_EMPTY).astype(np.int32)
