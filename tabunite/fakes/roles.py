"""Which columns of a row speak of one person, and which column gives that person's sex."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from tabunite.columns.base import Column, Values
from tabunite.columns.kinds import Kind
from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.columns.personal import header_words
from tabunite.fakes.column import FakeColumn
from tabunite.fakes.name_style import (
    NAME_SORTS,
    find_name_style,
    sample_of,
    sex_of_name,
    sex_of_title,
    titles_of,
)
from tabunite.personal import headers
from tabunite.personal.vocabulary import FEMALE_WORDS, MALE_WORDS, SEX_HEADERS
from tabunite.personal.words import WORD, fold
from tabunite.privacy.statistics import Statistics

_SORTS = (*NAME_SORTS, "email", "username")
_CONFINED = 0.2  # a title whose range takes in fewer of all rows is bound to that range
_TIMES_FOR_A_RANGE = 6
_MOST_SEX_VALUES = 8
_AGREEMENT = 0.85  # of a value's rows, whose names must be of one sex for the value to mean it


@dataclass(frozen=True)
class _Part:
    column: FakeColumn
    cells: pd.Series  # None where there is no value

    @property
    def role(self) -> str:
        return headers.role_in(header_words(self.column.name))


def fit_people(
    columns: Mapping[str, Column], plains: Mapping[str, pd.Series], values: Values, statistics: Statistics
) -> list[FakeColumn]:
    """The columns of names, e-mail addresses and logins, each with its style and its person."""
    personal = [
        each for each in columns.values() if isinstance(each, FakeColumn) and each.kind == Kind.personal
    ]
    parts = []
    for sort, column in product(_SORTS, personal):
        is_written = column.style and not column.id_format and column.FILLED in column.labels
        if is_written and (column.sort or "name") == sort:
            is_filled = values[column.name] == column.labels.index(column.FILLED)
            cells = plains[column.name].reset_index(drop=True).where(is_filled)
            parts.append(_Part(_styled(replace(column, sort=sort), cells, statistics), cells))
    fitted = []
    for number, person in enumerate(_people(parts)):
        sex = _find_sex(person, number == 0, columns, values, statistics)
        for part in person:
            about: dict[str, Any] = statistics.fact({"person": number}, part.cells.notna().to_numpy()) or {}
            about |= sex | _find_title_ranges(part, columns, values, statistics)
            fitted.append(replace(part.column, style=part.column.style | about))
    return fitted


def _styled(column: FakeColumn, cells: pd.Series, statistics: Statistics) -> FakeColumn:
    if column.sort not in NAME_SORTS:
        return column
    column = replace(column, style=column.style | find_name_style(column.sort, cells, statistics))
    return column.with_titles(cells, statistics) if column.sort == "name" else column


def _find_title_ranges(
    part: _Part, columns: Mapping[str, Column], values: Values, statistics: Statistics
) -> dict[str, Any]:
    """Each common title's range in a column of numbers that confines one, as age confines `Master`."""
    if not part.column.titles:
        return {}
    titles = titles_of(part.cells).to_numpy()
    best, narrowest = {}, _CONFINED
    for name in (name for name, column in columns.items() if isinstance(column, NumberColumn)):
        known = ~np.isnan(values[name])
        ranges = {
            title: list(ends)
            for title in statistics.counts(pd.Series(titles).where(known), times=_TIMES_FOR_A_RANGE).index
            if (ends := statistics.range(np.where(titles == title, values[name], np.nan)))
        }
        inside = [
            statistics.count((values[name] >= low) & (values[name] <= high)) for low, high in ranges.values()
        ]
        width = min(inside) / statistics.count(known) if inside else 1
        if width < narrowest:
            best, narrowest = {"title_ranges": {"column": name, "ranges": ranges}}, width
    return best


def _people(parts: list[_Part]) -> list[list[_Part]]:
    """A column joins the one whose words it repeats, or else one with the same role in its header."""
    people: list[list[_Part]] = []
    for part in parts:
        free = [each for each in people if all(other.column.sort != part.column.sort for other in each)]
        is_contact = part.column.sort not in NAME_SORTS
        candidates = [
            *(each for each in people if any(_repeats(part, other) for other in each)),
            *(
                each
                for each in free
                if each[0].role == part.role and (is_contact or each[0].column.sort != "name")
            ),
            *(each for each in free if is_contact and not (part.role and each[0].role)),
        ]
        if candidates:
            candidates[0].append(part)
        else:
            people.append([part])
    return people


def _repeats(part: _Part, other: _Part) -> bool:
    sample = sample_of(part.cells.where(other.cells.notna())).iloc[:200]
    shared = []
    for ours, theirs in zip(sample, other.cells[sample.index], strict=True):
        ours, theirs = (fold(str(text).split("@")[0]) for text in (ours, theirs))
        words = [word for word in WORD.findall(theirs) if len(word) > 3 or not word.isascii()]
        shared.append(ours in theirs or any(word in ours for word in words))
    return sum(shared) > len(shared) / 2


def _find_sex(
    person: list[_Part], is_first: bool, columns: Mapping[str, Column], values: Values, statistics: Statistics
) -> dict[str, Any]:
    """The share of men, and the values of a column that stand for women and for men."""
    sexes = np.full(len(person[0].cells), np.nan)
    if named := next((part for part in person if "locale" in part.column.style), None):
        sample = sample_of(named.cells)
        sexes[sample.index] = [sex_of_name(text, named.column.style["locale"]) for text in sample]
    counts = statistics.counts(sexes)
    is_telling = counts.sum() >= 4 * statistics.least
    found: dict[str, Any] = {"men": round(float(counts.get(1.0, 0) / counts.sum()), 1) if is_telling else 0.5}
    others = [
        column
        for name, column in columns.items()
        if not isinstance(column, FakeColumn) and len(pd.unique(values[name][:2000])) <= _MOST_SEX_VALUES
    ]
    # A column that says it in words comes first, since it also covers the values that few rows hold.
    stated = {column.name: meanings for column in others if (meanings := stated_sexes(column))}
    for column in sorted(others, key=lambda each: each.name not in stated) if is_telling else ():
        if meanings := _shown_sexes(values[column.name], sexes, statistics):
            return found | {"sex": {"column": column.name, "values": stated.get(column.name, meanings)}}
    # The names of a patient's doctors are known not to follow the patient's sex.
    if stated and is_first and not (is_telling and person[0].role and not _is_subject(person[0].role)):
        name = next(iter(stated))
        return found | {"sex": {"column": name, "values": stated[name]}}
    return found


def _is_subject(role: str) -> bool:
    return role in ("customer", "client", "patient", "employee", "person", "member", "student", "passenger")


def stated_sexes(column: Column) -> list[list[float]]:
    """The values that mean a woman and those that mean a man, going by the labels."""
    if not isinstance(column, LabelColumn):
        return []
    keys = [fold(label).strip(" .") for label in column.labels]
    female, male = (
        [float(at) for at, key in enumerate(keys) if key in words or sex_of_title(key) == sex]
        for sex, words in enumerate((FEMALE_WORDS, MALE_WORDS))
    )
    if not SEX_HEADERS.isdisjoint(header_words(column.name).split()):
        if "h" in keys and "m" in keys:  # hombre and mujer
            return [[float(keys.index("m"))], [float(keys.index("h"))]]
        return [female, male] if female or male else []
    is_graded = any(re.fullmatch("[a-e]|[lsx]", key) for key in keys)  # F is also a grade, and M a size
    return [female, male] if female and male and not is_graded else []


def _shown_sexes(values: np.ndarray, sexes: np.ndarray, statistics: Statistics) -> list[list[float]]:
    """The same going by the names on their rows, which also reads codes such as 1 and 2."""
    pairs, counts = statistics.combinations([values, sexes])
    known = values[~np.isnan(sexes)]
    meanings: list[list[float]] = [[], []]
    covered = 0
    for (value, sex), count in zip(pairs, counts, strict=True):
        if count >= _AGREEMENT * statistics.count(known == value):
            meanings[int(sex)].append(float(value))
            covered += count
    return meanings if all(meanings) and covered >= 0.7 * statistics.count(~np.isnan(known)) else []
