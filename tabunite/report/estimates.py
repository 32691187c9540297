"""What an analyst would estimate, from the real rows and from the synthetic ones, with 95% intervals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from tabunite.metrics.tables import MISSING, AlignedColumn, Rows, Tables, finite
from tabunite.metrics.utility.boosting import on_scale
from tabunite.report.levels import Levels, shown_labels

FEWEST_IN_GROUP = 20  # people; the rate of a smaller group says too much about each of them
FEWEST_TO_REGRESS = 50
ESTIMATE_ROWS = 50_000
_PREDICTORS, _LABELS_EACH, _SUBGROUPINGS = 6, 2, 4
_RIDGE, _NEWTON_STEPS = 0.01, 15  # the ridge keeps a perfect predictor's effect finite
_Z = 1.96
_LEAST_SPAN = 0.01  # of an axis, beside its values, so that it never magnifies their rounding


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Contrast(NamedTuple):
    label: str
    real: Estimate
    synthetic: Estimate | None

    @property
    def differs(self) -> bool:
        made = self.synthetic
        return made is not None and (made.low > self.real.high or made.high < self.real.low)


@dataclass(frozen=True)
class Comparison:
    title: str
    contrasts: list[Contrast]
    is_share: bool = False
    is_effect: bool = False  # zero is marked

    def place(self, value: float) -> float:
        """Along the axis that all its contrasts share, in [0, 1]."""
        estimates = [each for contrast in self.contrasts for each in contrast[1:] if each]
        ends = [end for each in estimates for end in each] + [0.0] * self.is_effect
        return (value - min(ends)) / (max(max(ends) - min(ends), _LEAST_SPAN * abs(max(ends))) or 1)

    def spelled(self, value: float) -> str:
        return f"{value:.1%}" if self.is_share else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


@dataclass(frozen=True)
class Outcome:
    """A column as one number a row: its value, or whether it has one label."""

    column: AlignedColumn
    title: str
    label: int | None = None
    scale: str = "plain"
    real: np.ndarray | None = None

    @classmethod
    def of(cls, column: AlignedColumn, train: Rows, scale: str = "plain") -> "Outcome | None":
        if column.labels is None:
            real = finite(train[column])
            if column.kind == "datetime" or not len(real) or (scale == "log" and real.max() <= 0):
                return None
            title = column.name if scale == "plain" else f"{column.name} ({scale} scale)"
            return cls(column, title, None, scale, real)
        if not len(shown := shown_labels(column, train, 3)):
            return None
        label = shown[-1] if len(shown) == 2 else shown[0]  # of two classes, the rarer is the event
        return cls(column, f"{column.name} = {column.labels[label]}", int(label))

    def known(self, rows: Rows) -> tuple[Rows, np.ndarray]:
        cells = rows[self.column]
        rows = rows.take(np.isfinite(cells) if self.column.numeric else cells != MISSING)
        if self.real is not None:
            return rows, on_scale(rows[self.column], self.real, self.scale)
        return rows, (rows[self.column] == self.label).astype(float)


def target_views(tables: Tables, seed: int) -> tuple[Comparison | None, list[Comparison]]:
    """A regression of the target on the columns that say most about it, and its rates by their groups."""
    rng = np.random.default_rng(seed)
    real, made = (rows.sample(ESTIMATE_ROWS, rng) for rows in (tables.train, tables.synthetic))
    if not (outcome := tables.target and Outcome.of(tables.target, real, tables.target_scale)):
        return None, []
    real, values = outcome.known(real)
    levels = [Levels.of(column, real) for column in tables.columns if column is not tables.target]
    levels.sort(key=lambda each: -_explained(each.codes(real), values))
    labels_first = sorted(levels[: 3 * _SUBGROUPINGS], key=lambda each: each.column.numeric)
    groups = filter(None, (by_group(outcome, each, real, made) for each in labels_first))
    return _regression(outcome, levels[:_PREDICTORS], real, made), list(groups)[:_SUBGROUPINGS]


def _explained(codes: np.ndarray, values: np.ndarray) -> float:
    counts, sums = np.bincount(codes + 1), np.bincount(codes + 1, values - values.mean())
    return float(np.sum(sums**2 / counts.clip(min=1)) - np.count_nonzero(counts) * values.var())


def by_group(outcome: Outcome, levels: Levels, real: Rows, made: Rows) -> Comparison | None:
    """The outcome's mean or rate in each group that enough real people are in."""
    sides = [outcome.known(rows) for rows in (real, made)]
    codes, contrasts = [levels.codes(rows) for rows, _ in sides], []
    for number, name in enumerate(levels.names):
        ours, theirs = (
            _mean(values[each == number], rows.whose[each == number])
            for (rows, values), each in zip(sides, codes, strict=True)
        )
        if ours:
            contrasts.append(Contrast(name, ours, theirs))
    is_share = outcome.label is not None
    title = f"{'Share with' if is_share else 'Mean'} {outcome.title}, by {levels.column.name}"
    return Comparison(title, contrasts, is_share) if len(contrasts) > 1 else None


def _mean(values: np.ndarray, people: np.ndarray) -> Estimate | None:
    if len(pd.unique(people)) < FEWEST_IN_GROUP:
        return None
    return _fit(np.ones((len(values), 1)), values, people, is_logistic=False)[0]


def _regression(outcome: Outcome, predictors: list[Levels], real: Rows, made: Rows) -> Comparison | None:
    (real, real_values), (made, made_values) = outcome.known(real), outcome.known(made)
    if min(real.headcount, made.headcount) < FEWEST_TO_REGRESS:
        return None
    terms = {name: cells for each in predictors for name, cells in _terms(each, real, made).items()}
    if not terms:
        return None
    is_logistic, fits = outcome.label is not None, []
    for side, (rows, values) in enumerate([(real, real_values), (made, made_values)]):
        design = np.column_stack([np.ones(len(rows)), *(cells[side] for cells in terms.values())])
        found = _fit(design, values, rows.whose, is_logistic)
        fits.append([each if cells.std() else None for each, cells in zip(found, design.T, strict=True)][1:])
    contrasts = [
        Contrast(name, ours, theirs) for name, ours, theirs in zip(terms, *fits, strict=True) if ours
    ]
    kind = "Logistic regression (log-odds)" if is_logistic else "Linear regression"
    return Comparison(f"{kind} of {outcome.title}", contrasts, is_effect=True)


def _terms(levels: Levels, real: Rows, made: Rows) -> dict[str, list[np.ndarray]]:
    """A number in real standard deviations, or a column's next commonest labels against all its others."""
    column = levels.column
    if column.numeric:
        is_filled = np.isfinite(real[column])
        known = real[column][is_filled]
        if len(levels.names) < 2 or real.take(is_filled).headcount < FEWEST_IN_GROUP or not known.std():
            return {}
        scaled = ((rows[column] - known.mean()) / known.std() for rows in (real, made))
        return {f"{column.name}, per standard deviation": [np.where(np.isfinite(x), x, 0) for x in scaled]}
    codes = [levels.codes(rows) for rows in (real, made)]
    holders = real.holders(codes[0], len(levels.names))
    return {
        f"{column.name} = {levels.names[number]}": [(each == number).astype(float) for each in codes]
        for number in range(1, min(len(levels.names), 1 + _LABELS_EACH))
        if holders[number] >= FEWEST_IN_GROUP
    }


def _fit(design: np.ndarray, values: np.ndarray, people: np.ndarray, is_logistic: bool) -> list[Estimate]:
    """By Newton's method, with sandwich errors in which one person's rows count together."""
    ridge, effects = _RIDGE * is_logistic * np.eye(design.shape[1]), np.zeros(design.shape[1])
    for _ in range(_NEWTON_STEPS if is_logistic else 2):
        fitted = expit(design @ effects) if is_logistic else design @ effects
        weights = fitted * (1 - fitted) if is_logistic else np.ones(len(values))
        bread = np.linalg.pinv((design.T * weights) @ design + ridge, hermitian=True)
        effects = effects + bread @ (design.T @ (values - fitted) - ridge @ effects)
    by_person = pd.DataFrame(design * (values - fitted)[:, None]).groupby(people).sum().to_numpy()
    margins = _Z * np.linalg.norm(by_person @ bread, axis=0)
    # Rounded, so that two equal rates without any spread do not differ in their last bit.
    return [
        Estimate(*each) for each in np.c_[effects, effects - margins, effects + margins].round(12).tolist()
    ]
