"""Made-up people: a row's names, e-mail address and login, which agree with each other and with its sex."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.fakes.column import FakeColumn
from tabunite.fakes.name_style import DEFAULT_LOCALE, sex_of_title
from tabunite.personal import lexicon
from tabunite.personal.vocabulary import TITLES
from tabunite.personal.words import EAST_ASIAN, WORD, fold

EXAMPLE_DOMAINS = np.array(["@example.com", "@example.org", "@example.net"], object)
# A real name is drawn again: from the locale, then from its whole language, then from coined names.
_REACHES = [0] * 4 + [1] * 6 + [2] * 30
_LAST_RESORT = 1e300
_COINED = 3000
_PARTS = {"G": "given", "M": "given", "N": "given", "F": "family", "S": "family", "R": "family"}


@dataclass
class RealNames:
    """Any two words of each real full name, so that no order, title or middle name brings one back."""

    pairs: set[str] = field(default_factory=set)

    def add(self, names: Iterable[str]) -> None:
        for name in names:
            words = [word for word in re.split(r"[\s.,()\"]+", fold(name)) if word and word not in TITLES]
            self.pairs.update(words if len(words) == 1 else map("".join, combinations(words[:5], 2)))

    def hold(self, given: np.ndarray, family: np.ndarray) -> np.ndarray:
        if not self.pairs:
            return np.zeros(len(given), bool)
        given, family = _each(fold, given), _each(fold, family)
        return _among(given + family, self.pairs) | _among(family + given, self.pairs)


def name_people(
    columns: list[FakeColumn],
    values: Values,
    first_row: int,
    real: Mapping[str, set[str]],
    real_names: RealNames,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """The cells of one person's columns. `real` has each column's own values, in lower case."""
    locale = columns[0].style.get("locale", DEFAULT_LOCALE)
    titles = {column.name: _titles(column, values[column.name]) for column in columns}
    is_male = _sexes(columns[0], values, titles[columns[0].name], rng)
    titles = {
        column.name: _fitting_titles(column, titles[column.name], is_male, values) for column in columns
    }
    made = {column.name: np.full(len(is_male), None, object) for column in columns}
    rows = np.arange(len(is_male))
    for reach in _REACHES:
        parts = _draw(locale, reach, is_male[rows], rng)
        is_real = real_names.hold(parts["G"], parts["F"])
        for column in columns:
            text = _write(column, parts | {"T": titles[column.name][rows]}, first_row + rows, locale, rng)
            made[column.name][rows] = text
            if column.name in real:
                is_real |= _among([each.lower() for each in text], real[column.name])
        if not len(rows := rows[is_real]):
            break
    for cells in made.values():
        cells[rows] = None
    return made


def _among(texts: Iterable[str], known: set[str]) -> np.ndarray:
    return np.fromiter((text in known for text in texts), bool)


def _each(function: Callable[[str], object], texts: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(texts)
    return np.array([function(text) for text in distinct], object)[codes]


def _titles(column: FakeColumn, states: np.ndarray) -> np.ndarray:
    titles = [label.removeprefix(column.FILLED) * label.startswith(column.FILLED) for label in column.labels]
    return np.array([*titles, ""], object)[np.nan_to_num(states, nan=-1).astype(int)]


def _sexes(column: FakeColumn, values: Values, titles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From the column that gives it, else from the title, else by chance."""
    sexes = _each(sex_of_title, titles).astype(float)
    if link := column.style.get("sex"):
        for sex, meaning in enumerate(link["values"]):
            sexes[np.isin(values[link["column"]], meaning)] = sex
    return np.where(np.isnan(sexes), rng.random(len(sexes)) < column.style["men"], sexes == 1)


def _fitting_titles(
    column: FakeColumn, titles: np.ndarray, is_male: np.ndarray, values: Values
) -> np.ndarray:
    """A title that is rare, or fits its row worse than another, gives way to the commonest that fits best."""
    if not column.titles:
        return titles
    link = column.style.get("title_ranges")
    misfits = np.zeros((len(column.titles), len(titles)))
    for at, title in enumerate(column.titles):
        if link and title in link["ranges"]:
            cells = values[link["column"]]
            misfits[at] = np.nan_to_num(np.abs(cells - cells.clip(*link["ranges"][title])))
        misfits[at, sex_of_title(title) == ~is_male] = np.inf
    own = pd.Index(column.titles).get_indexer(pd.Index(titles))
    own_misfit = np.where(own < 0, np.inf, misfits[own, np.arange(len(own))])
    if link:  # a title with too few holders to have a range must not take the place of all others
        misfits[[title not in link["ranges"] for title in column.titles]] += _LAST_RESORT
    least = misfits.min(axis=0)
    best = np.where(np.isinf(least), "", np.array(column.titles, object)[misfits.argmin(axis=0)])
    titles = np.where(np.isinf(own_misfit) | (own_misfit > least), best, titles)
    return _each(lambda title: title + " " * bool(title), titles)


def _draw(locale: str, reach: int, is_male: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    parts = {}
    for letter, part in _PARTS.items():
        if letter == "M" and lexicon.names_in(locale).patronymic[0]:
            part = "patronymic"
        parts[letter] = np.empty(len(is_male), object)
        for sex in (0, 1):
            parts[letter][is_male == sex] = rng.choice(
                _pool(locale, part, sex, reach), (is_male == sex).sum()
            )
    return parts


@cache
def _pool(locale: str, part: str, sex: int, reach: int) -> np.ndarray:
    if reach == 2 and part != "patronymic":
        heads, tails = np.random.default_rng(0).choice(_pool(locale, part, sex, 1), (2, _COINED))
        coined = [
            a[: (len(a) + 1) // 2] + b[len(b) // 2 :].lower() for a, b in zip(heads, tails, strict=True)
        ]
        return np.array(coined, object)
    kindred = [each for each in lexicon.locales() if each[:2] == locale[:2]] if reach else [locale]
    own, other = (
        {name for each in kindred for name in getattr(lexicon.names_in(each), part)[at]}
        for at in (sex, 1 - sex)
    )
    if part == "given" and len(own - other) > len(own) / 2:
        own -= other
    if part == "family" and locale == "zh_CN" and not reach:
        own = set(lexicon.names_in(locale).family[sex][: lexicon.COMMON_CHINESE_SURNAMES])
    return np.array(sorted(name for name in own if WORD.fullmatch(name) and not name.islower()), object)


def _write(
    column: FakeColumn, parts: dict[str, np.ndarray], rows: np.ndarray, locale: str, rng: np.random.Generator
) -> np.ndarray:
    case = column.style["case"]
    if column.sort in ("email", "username"):
        given, family = (_each(lambda name: _romanize(name, locale), parts[letter]) for letter in "GF")
        serial = (rows + 1).astype(str).astype(object)
        if column.sort == "email":
            text, case = (
                given + "." + family + serial + rng.choice(EXAMPLE_DOMAINS, len(rows)),
                case or "lower",
            )
        else:
            text = given + family + serial
    elif column.sort == "name":
        usual = "FG" if EAST_ASIAN.match(parts["G"][0]) else "TG F"
        text = _in_forms(column.style["forms"] or {usual: 1}, parts, rng)
    else:
        text = parts["G" if column.sort == "first name" else "F"]
    return getattr(pd.Series(text).str, case)().to_numpy() if case else text


def _in_forms(forms: dict[str, int], parts: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """A form has a letter for each part: see `name_style`."""
    counts = np.array(list(forms.values()))
    chosen = rng.choice(len(forms), len(parts["G"]), p=counts / counts.sum())
    text = np.full(len(chosen), "", object)
    for at, form in enumerate(forms):
        rows = np.flatnonzero(chosen == at)
        for letter in form:
            if letter == "U":
                text[rows] += _each(str.upper, parts["F"][rows])
            elif letter.islower():
                text[rows] += _each(lambda name: name[0], parts[letter.upper()][rows])
            else:
                text[rows] += parts[letter][rows] if letter in parts else letter
    return text


def _romanize(name: str, locale: str) -> str:
    from faker.decode import unidecode

    read = lexicon.romanized_japanese().get(name, name) if locale == "ja_JP" else name
    return re.sub("[^A-Za-z]", "", unidecode(read)).capitalize() or "X"
