"""Finding what follows from the calendar: an age from two dates, the year or the week of one."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd

from tabunite.columns.datetimes import DAY, DatetimeColumn, calendar_part
from tabunite.rules.arithmetic import Arithmetic, computed, nearly_holds
from tabunite.rules.base import number_column
from tabunite.rules.chance import slips
from tabunite.rules.edges import roundest
from tabunite.rules.evidence import Evidence
from tabunite.rules.expression import evaluate

_OF_ONE_DATE = ("date({0})", "year({0})", "week({0})", "dayofyear({0})")  # the smaller parts are lookups
_OF_TWO_DATES = (
    "years({0}, {1})",
    "year({1}) - year({0})",
    "floor(days({0}, {1}) / 365.25)",
    "floor(days({0}, {1}) / 365)",
    "days({0}, {1}) / 365.25",
    "days({0}, {1}) / 365",
    "months({0}, {1})",
    "12 * (year({1}) - year({0})) + month({1}) - month({0})",
    "floor(days({0}, {1}) / 30)",
    "floor(days({0}, {1}) / 7)",
    "days({0}, {1})",
    "days(date({0}), date({1}))",
    "days(date({0}), date({1})) + 1",
    "floor(({1} - {0}) / 3600)",
    "floor(({1} - {0}) / 60)",
    "({1} - {0}) / 3600",
    "({1} - {0}) / 60",
)
_MOST_DATES = 12
_PROBE_ROWS = 100
_YEAR = 365.2425 * DAY


def find_ages(evidence: Evidence) -> Iterator[list[Arithmetic]]:
    columns = {name: number_column(evidence.columns, name) for name in evidence.numbers}
    dates = {
        name: each
        for name, each in columns.items()
        if isinstance(each, DatetimeColumn) and not each.is_duration
    }
    dates = dict(list(dates.items())[:_MOST_DATES])
    years = [
        name for name, each in columns.items() if name not in dates and each.low > 1000 and each.high < 2200
    ]
    tries: list[tuple[tuple[str, ...], list[str]]] = [(_OF_ONE_DATE, [name]) for name in dates]
    tries += [(_OF_TWO_DATES, list(pair)) for pair in permutations(dates, 2)]
    tries += [(("year({0}) - {1}",), [name, year]) for name in dates for year in years]
    sample = evidence.sample.ordinary
    for texts, terms in tries:
        rows = np.flatnonzero(~np.isnan(sum(sample[name] for name in terms)))[:_PROBE_ROWS]
        if (
            len(terms) == 2
            and terms[1] in dates
            and (sample[terms[0]] > sample[terms[1]])[rows].sum() > 0.9 * len(rows)
        ):
            continue
        probe = np.column_stack([sample[name][rows] for name in columns])
        cells = [
            dates[name].local(sample[name][rows]) if name in dates else sample[name][rows] for name in terms
        ]
        for text in texts:
            off = np.abs(probe - evaluate(text.format("x0", "x1"), cells)[:, None])
            for at in np.flatnonzero(((off > 0.51).sum(axis=0) <= 4) & ((off <= 0.51).sum(axis=0) > 8)):
                rule = computed(evidence.numbers[at], text, terms)
                if evidence.numbers[at] not in terms and nearly_holds(rule, evidence):
                    yield [rule]
    for born in dates:
        for age in (name for name, each in columns.items() if name not in dates and each.precision.step == 1):
            yield from _ages_on_one_day(born, age, evidence)


def _ages_on_one_day(born: str, age: str, evidence: Evidence) -> Iterator[list[Arithmetic]]:
    """`age = years(born, '2024-06-30')`: the day lies between everybody's last and next birthday."""
    if not -200 < number_column(evidence.columns, age).low < number_column(evidence.columns, age).high < 200:
        return
    dates, ages = evidence.probe([born, age]).values()
    birthdays = np.sort(dates + ages * _YEAR)
    spared = min(slips(len(birthdays)), len(birthdays) // 3)
    if len(birthdays) < 10 or birthdays[-1 - spared] - birthdays[spared] > _YEAR + 4 * DAY:
        return
    years = calendar_part(dates, "year") + ages
    if (years != np.median(years)).sum() <= spared:
        yield [computed(age, f"{np.median(years):.0f} - year({{0}})", [born])]
        return
    middle = (birthdays[-1 - spared] + birthdays[spared] + _YEAR) / 2 // DAY * DAY
    days = middle + DAY * np.arange(-30, 31)
    for text in ("years({0}, '%s')", "floor(days({0}, '%s') / 365.25)", "floor(days({0}, '%s') / 365)"):
        expression = text.replace("'%s'", "x1").format("x0")
        misses = np.array([(evaluate(expression, [dates, np.array([day])]) != ages).sum() for day in days])
        best = days[misses == misses.min()]
        # The last day of a month is as round as the first.
        day = min(roundest(best[0], best[-1] + DAY, evidence.columns[born]), best[-1])
        if misses.min() <= spared:
            yield [computed(age, text % pd.Timestamp(day, unit="s").date(), [born])]
            return
