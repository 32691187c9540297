"""Finding columns that follow from one other: from its value, its range, or a part of its date."""

from collections.abc import Iterator
from dataclasses import replace
from math import lgamma

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.datetimes import CALENDAR_PARTS, DatetimeColumn, calendar_part
from tabunite.columns.numbers import NumberColumn
from tabunite.rules.base import Columns, Lookup

SCREENED_ROWS = 2_000  # looked at first, since nearly every candidate rule fails on these


def make_lookup(names: list[str], values: Values, min_rows: int) -> Lookup:
    """Each key's commonest result, for the keys and results that enough rows hold."""
    pairs = pd.DataFrame({"key": values[names[0]], "result": values[names[1]]})
    is_common = [pairs[each].map(pairs[each].value_counts()) >= min_rows for each in pairs]
    found = (
        pairs[is_common[0] & is_common[1]]
        .value_counts()
        .reset_index()
        .drop_duplicates("key")
        .sort_values("key")
    )
    return Lookup(names=names, keys=found["key"].tolist(), results=found["result"].tolist())


Coded = dict[
    str, tuple[np.ndarray, np.ndarray]
]  # each row's index among the sorted distinct values, and those


def candidate_lookups(
    values: Values, columns: Columns, coded: Coded, min_rows: int, threshold: float
) -> Iterator[Lookup]:
    """Coarse keys first, so that a state follows from the city and the city from the postcode."""
    names = sorted(coded, key=lambda name: (len(coded[name][1]), isinstance(columns[name], NumberColumn)))
    stride = max(1, len(values[names[0]]) // SCREENED_ROWS)
    screened = np.column_stack([values[name][::stride] for name in names])
    for at, key in enumerate(names):
        by_key = screened[np.argsort(screened[:, at], kind="stable")]
        by_key = by_key[~np.isnan(by_key[:, at])]
        changes = np.abs(np.diff(by_key, axis=0)) > 0
        possible = np.flatnonzero(~changes[~changes[:, at]].any(axis=0))
        counts = np.bincount(coded[key][0] + 1)[1:]
        is_number = isinstance(columns[key], NumberColumn)
        is_discrete = not is_number or counts[counts >= min_rows].sum() >= 0.98 * counts.sum()
        for other in (each for each in possible if each != at):
            pair, kinds = [key, names[other]], len(coded[names[other]][1])
            may_be_bands = is_number and kinds < min(len(counts), 50) and changes[:, other].sum() < kinds
            if may_be_bands and (bands := _bands(pair, values, min_rows, threshold)):
                yield bands
            elif is_discrete and _log_chance_of_lookup(coded[key][0], coded[pair[1]][0]) < threshold:
                lookup = make_lookup(pair, values, min_rows)
                yield from [lookup] if len(lookup.keys) > 1 else []


def _log_chance_of_lookup(keys: np.ndarray, results: np.ndarray) -> float:
    """The chance that rows with one key all agree, if results fell at random; certainty if they do not."""
    both = (keys >= 0) & (results >= 0)
    keys, results = keys[both], results[both]
    if not both.any():
        return 0.0
    one_each = np.zeros(keys.max() + 1, int)
    one_each[keys] = results
    if (one_each[keys] != results).any():
        return 0.0
    shares, sizes = np.bincount(results) / len(results), np.bincount(keys)
    logs = np.log(shares[shares > 0])
    sizes, groups = np.unique(sizes[sizes > 1], return_counts=True)
    return float(
        sum(count * np.logaddexp.reduce(size * logs) for size, count in zip(sizes, groups, strict=True))
    )


def _bands(names: list[str], values: Values, min_rows: int, threshold: float) -> Lookup | None:
    bands = (
        pd.Series(values[names[0]])
        .groupby(values[names[1]])
        .agg(["min", "max", "count"])
        .dropna()
        .sort_values("min")
    )
    if len(bands) < 2 or (bands["min"].to_numpy()[1:] <= bands["max"].to_numpy()[:-1]).any():
        return None
    log_chance = (
        lgamma(len(bands) + 1)
        + sum(lgamma(each + 1) for each in bands["count"])
        - lgamma(bands["count"].sum() + 1)
    )
    if log_chance >= threshold or bands["count"].iloc[1:-1].lt(min_rows).any():
        return None
    pairs = zip(bands["max"].to_numpy()[:-1], bands["min"].to_numpy()[1:], strict=True)
    bands["start"] = [-1e308, *(_roundest_between(low, high) for low, high in pairs)]
    bands = bands[bands["count"] >= min_rows]
    return (
        Lookup(names=names, keys=bands["start"].tolist(), results=bands.index.tolist(), banded=True)
        if len(bands) > 1
        else None
    )


def _roundest_between(low: float, high: float) -> float:
    """Where a band starts: people cut at round numbers, and a round number is nobody's value."""
    for step in (factor * 10.0**power for power in range(12, -10, -1) for factor in (5, 1)):
        if (edge := round(np.floor(high / step + 1e-9) * step, 10)) >= low:
            return float(edge if edge > low else np.nextafter(low, np.inf))
    return float(high)


def calendar_lookups(
    values: Values, columns: Columns, coded: Coded, min_rows: int, threshold: float
) -> Iterator[Lookup]:
    few = [name for name in coded if len(coded[name][1]) <= 31]
    for key in (name for name in coded if isinstance(columns[name], DatetimeColumn) and few):
        for part in CALENDAR_PARTS:
            parts = calendar_part(values[key], part)
            codes = pd.factorize(parts)[0]
            for name in few:
                if name != key and _log_chance_of_lookup(codes, coded[name][0]) < threshold:
                    lookup = replace(make_lookup([key, name], values | {key: parts}, min_rows), part=part)
                    yield from [lookup] if len(lookup.keys) > 1 else []
