"""How a column writes its names: the language, the order of the parts, and the titles."""

import re
from collections import Counter
from math import log1p
from typing import Any

import numpy as np
import pandas as pd

from tabunite.personal import east_asian, lexicon
from tabunite.personal.names import Name, is_initial
from tabunite.personal.vocabulary import FEMALE_TITLES, MALE_TITLES
from tabunite.personal.words import EAST_ASIAN, fold, script_of
from tabunite.privacy.statistics import Statistics

NAME_SORTS = ("name", "first name", "last name")
DEFAULT_LOCALE = "en_US"
_USUAL_LOCALES = {"LATIN": DEFAULT_LOCALE, "CYRILLIC": "ru_RU", "ARABIC": "ar_AA", "CJK": "zh_CN"}
_FAMILY_FIRST = ("hu_HU", "vi_VN", "ru_RU", "uk_UA")
_EXAMINED = 1000


def sample_of(cells: pd.Series) -> pd.Series:
    """Some filled cells from all over a column, indexed by their rows."""
    filled = cells.reset_index(drop=True).dropna()
    return filled.iloc[:: 1 + len(filled) // _EXAMINED].astype(str)


def find_name_style(sort: str, cells: pd.Series, statistics: Statistics) -> dict[str, Any]:
    """`cells` has a name or None for each row."""
    sample, rows = sample_of(cells), pd.RangeIndex(len(cells))
    names = [Name.parse(text) for text in sample]
    locale = statistics.fact(_locale_of(names, sort), cells.notna().to_numpy()) or DEFAULT_LOCALE
    style: dict[str, Any] = {"locale": locale}
    if sort == "name":
        votes = sum(_family_first_votes(name, locale) for name in names)
        usually = votes > 0 or (votes == 0 and locale in _FAMILY_FIRST)
        forms = [_form(text, name, locale, usually) for text, name in zip(sample, names, strict=True)]
        counts = statistics.counts(pd.Series(forms, sample.index, object).reindex(rows))
        style["forms"] = {form: int(count) for form, count in counts.items()}
    return style


def titles_of(cells: pd.Series) -> pd.Series:
    """Each row's title: empty where the name has none, and NaN where there is no name."""
    return cells.map({text: Name.title_in(str(text)) for text in cells.dropna().unique()})


def sex_of_title(title: str) -> float:
    """0 for a woman's, 1 for a man's and NaN for anybody's."""
    key = fold(title).rstrip(".")
    return 0.0 if key in FEMALE_TITLES else 1.0 if key in MALE_TITLES else np.nan


def sex_of_name(text: str, locale: str) -> float:
    name, (female, male, _) = Name.parse(text), lexicon.known_in(locale)
    if not np.isnan(titled := sex_of_title(name.title)):
        return titled
    keys = name.keys[name.before_comma :]
    if locale == "vi_VN":
        keys = keys[-1:]
    elif len(keys) == 1 and EAST_ASIAN.match(keys[0]):
        keys = [keys[0], keys[0][1:], keys[0][2:]]
    return next((float(key in male) for key in keys if (key in male) != (key in female)), np.nan)


def _locale_of(names: list[Name], sort: str) -> str:
    """The locale whose lists make these names likeliest: a hit in a short list says more."""
    words = [word for name in names for word in name.words if not is_initial(word)]
    if not words:
        return DEFAULT_LOCALE
    script = Counter(map(script_of, words)).most_common(1)[0][0]
    if script == "CJK" and sort == "name":
        found = Counter(east_asian.locale_of(" ".join(name.words)) for name in names)
        if found["ja_JP"] > found["zh_CN"]:
            return "ja_JP"
        words = [character for word in words for character in word]
    keys = set(map(fold, words))

    def score(locale: str) -> float:
        female, male, family = lexicon.known_in(locale)
        return sum(len(keys & known) * log1p(20_000 / len(known)) for known in (female | male, family))

    fitting = [
        each for each in lexicon.locales() if lexicon.has_sexes(each) and lexicon.script_in(each) == script
    ]
    usual = _USUAL_LOCALES.get(script) or next(iter(fitting), DEFAULT_LOCALE)
    best = max(fitting, key=score, default=usual)
    return best if score(best) > max(0.3 * len(keys), score(usual)) else usual


def _family_first_votes(name: Name, locale: str) -> int:
    if len(keys := name.keys) < 2 or name.before_comma:
        return 0
    female, male, family = lexicon.known_in(locale)
    first, last = ((key in female or key in male) - (key in family) for key in (keys[0], keys[-1]))
    has_patronymic_last = len(keys) == 3 and bool(re.search("(?:вич|вна)$", keys[2]))
    return last - first + 2 * has_patronymic_last


def _form(text: str, name: Name, locale: str, usually_family_first: bool) -> str | None:
    """A letter for each part: `T` title, `G` given, `M` and `N` middle, `F`, `S` and `R` family names.

    An initial is in lower case, and `U` is a family name in capitals among words that are not.
    """
    words = name.words[:4]
    if not words or (len(words) == 1 and "," in text):
        return None
    if EAST_ASIAN.match(words[0]):
        gap = re.search(r",?\s|$", text.strip())
        return f"F{gap[0] if gap else ''}G"
    if len(words) == 1:
        return "TF" if name.title else "TG"
    votes = _family_first_votes(name, locale)
    if is_initial(words[0]) != is_initial(words[-1]):
        is_family_first = is_initial(words[-1]) and lexicon.is_family(name.keys[0])
    else:
        is_family_first = votes > 0 if abs(votes) > 1 else usually_family_first
    if name.before_comma or is_family_first:
        family = min(name.before_comma or 1, len(words) - 1)
        roles = "FSR"[:family] + ("NMG"[family - len(words) :] if locale == "vi_VN" else "GMN")
    else:
        female, male, families = lexicon.known_in(locale)
        second = fold(words[-2])
        has_two = len(words) > 2 and second in families and second not in female and second not in male
        roles = "GMN"[: len(words) - 1 - has_two] + "FS"
    stop = "." * bool(re.search(r"\b\w\.", text))
    parts = [
        role.lower() + stop
        if is_initial(word)
        else "U"
        if role == "F" and word.isupper() > text.isupper()
        else role
        for role, word in zip(roles, words, strict=False)
    ]
    if 0 < name.before_comma < len(parts):
        parts[name.before_comma - 1] += ","
    titled = 0 if name.title and text.startswith(name.title) else min(name.before_comma, len(parts) - 1)
    parts[titled] = "T" + parts[titled]
    form = " ".join(parts)
    return re.sub(r"\. (?=[mn])", ".", form) if re.search(r"\b\w\.\w\.", text) else form
