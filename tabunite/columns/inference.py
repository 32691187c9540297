"""What each column is, and why."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.columns import subjects
from tabunite.columns.dtypes import OriginalDtype, unwrap
from tabunite.columns.identifiers import (
    ID_HEADER,
    common_share,
    identifier_doubt,
    identifier_reason,
    is_explained,
)
from tabunite.columns.kinds import SCALES, Kind
from tabunite.columns.personal import header_words, names_a_person, recognise
from tabunite.errors import TabUniteError, check_name, unknown_name
from tabunite.personal import headers
from tabunite.text.formats import is_missing_word

_TRUTH_WORDS = ({"yes", "no"}, {"y", "n"}, {"true", "false"}, {"t", "f"}, {"ja", "nein"}, {"oui", "non"})
CODE_HEADER = r"(?:^| )(?:zip|zipcode|postcode|postal|plz|fips|code|sku)$"
TEXT_HEADER = r"\b(?:comment|note|remark|description|review|feedback|message|text|summary|narrative|bio)s?$"
_EXAMINED = 500
_MOST_COMPARED = 30


@dataclass(frozen=True)
class Inference:
    kind: Kind
    reason: str
    sort: str = ""  # of a personal column: email, phone, name and so on


@dataclass(frozen=True)
class Examined:
    plain: pd.Series
    original: OriginalDtype
    inference: Inference

    @property
    def has_fractions(self) -> bool:
        return self.plain.dtype.kind == "f" and not (self.plain.dropna() % 1 == 0).all()


def examine(frame: pd.DataFrame, overrides: Mapping[Any, str] | None = None) -> dict[Any, Examined]:
    """The kind of every column. A kind in `overrides` always wins."""
    names = pd.Index([str(name) for name in frame.columns])
    if names.has_duplicates:
        raise TabUniteError(f"two columns are called {names[names.duplicated()][0]!r}: rename one")
    declared = {}
    for name, kind in (overrides or {}).items():
        if str(name) not in names:
            raise unknown_name("column", name, names)
        declared[str(name)] = Kind(check_name("kind", kind, list(Kind)))
    words = _headers(frame.columns)
    return _withhold_doubtful(
        {name: _examine(name, words[name], column, declared.get(str(name))) for name, column in frame.items()}
    )


def _headers(names: Iterable[Any]) -> dict[Any, str]:
    """As words. In a table that describes places and mentions nobody, a bare `Name` is a place's."""
    words = {name: header_words(name) for name in names}
    bare = [name for name, each in words.items() if headers.is_name(each) and not headers.role_in(each)]
    others = [each for name, each in words.items() if name not in bare]
    if not bare or not any(re.search(subjects.TERRITORY, each) for each in others):
        return words
    traits = f"{subjects.TRAIT}|{subjects.BIRTH}|{subjects.STANDING}"
    if any(
        names_a_person(each)
        or headers.sorts_named(each)
        or (re.search(traits, each) and not re.search(subjects.SUMMARY, each))
        for each in others
    ):
        return words
    return words | {name: f"place {words[name]}" for name in bare}


def judge_by_people(examined: Mapping[Any, Examined], people: np.ndarray) -> dict[Any, Examined]:
    """The kinds once a value counts only once for each person who holds it. Nothing withheld is released."""
    judged, words = dict(examined), _headers(examined)
    for name, each in examined.items():
        if _is_open(each):
            codes, values = pd.factorize(each.plain)
            held = each.plain[~pd.Index(people * (len(values) + 1) + codes).duplicated()]
            if len(held) < len(people):
                inference = _infer(words[name], held, each.original, held.value_counts(sort=False))
                judged[name] = replace(each, inference=inference)
    return _withhold_doubtful(judged)


def _is_open(examined: Examined) -> bool:
    """Whether more evidence may yet show that the column should be withheld."""
    is_learned = examined.inference.kind in (Kind.category, Kind.number)
    return is_learned and examined.inference.reason != "declared" and not examined.has_fractions


def _withhold_doubtful(examined: dict[Any, Examined]) -> dict[Any, Examined]:
    """Take a column that may be an id for one, unless another column explains its values."""
    doubts = {}
    for name, each in examined.items():
        if _is_open(each):
            counts = _without_markers(each.plain.value_counts(sort=False))
            if doubt := identifier_doubt(
                header_words(name), counts, _examples(counts), counts.index.dtype != "O"
            ):
                doubts[name] = doubt
    others = [each for name, each in examined.items() if doubts and name not in doubts]
    measures = [each.plain for each in others if each.inference.kind == Kind.number][:_MOST_COMPARED]
    labels = [
        each.plain
        for each in others
        if each.inference.kind == Kind.category
        and not each.plain.dropna().head(20).astype(str).str.contains(r"\d").any()
    ][:_MOST_COMPARED]
    return examined | {
        name: replace(examined[name], inference=Inference(Kind.identifier, doubt))
        for name, doubt in doubts.items()
        if not is_explained(examined[name].plain, measures, labels)
    }


def _without_markers(counts: pd.Series) -> pd.Series:
    if counts.index.dtype != "O":
        return counts
    is_marker = is_missing_word(pa.array(counts.index, pa.string()))
    return counts if is_marker.all() else counts[~is_marker]


def _examine(name: Hashable, header: str, column: pd.Series, declared: Kind | None) -> Examined:
    plain, original = unwrap(column, None if declared is None else declared in (Kind.number, Kind.datetime))
    counts = plain.value_counts(sort=False)
    if declared is None:
        return Examined(plain, original, _infer(header, plain, original, counts))
    dtype = plain.dtype.kind
    misfits = {
        Kind.number: dtype == "O" and "some of its cells are not numbers",
        Kind.datetime: dtype not in "Mm" and "its cells are not dates in one known spelling",
        Kind.boolean: len(counts) > 2 and f"it has {len(counts)} different values",
        Kind.constant: len(counts) > 1 and f"it has {len(counts)} different values",
    }
    if len(counts) and (misfit := misfits.get(declared)):
        raise TabUniteError(f"column {name!r} cannot be of kind {declared}: {misfit}")
    sort = (_personal_sort(header, counts) or "") if declared == Kind.personal and len(counts) else ""
    return Examined(plain, original, Inference(declared, "declared", sort))


def _examples(counts: pd.Series) -> pd.Series:
    spread = counts.index[:: max(1, len(counts) // _EXAMINED)]
    return pd.Series([str(each).strip().removesuffix(".0") for each in spread], dtype=object)


def _personal_sort(header: str, counts: pd.Series) -> str | None:
    return recognise(header, _examples(counts), len(counts) / counts.sum())


def _infer(header: str, plain: pd.Series, original: OriginalDtype, counts: pd.Series) -> Inference:
    if counts.empty:
        return Inference(Kind.constant, "every cell is empty")
    dtype = plain.dtype.kind
    is_whole = dtype in "iu" or (dtype == "f" and bool((counts.index % 1 == 0).all()))
    filled = _without_markers(counts)
    if (dtype == "O" or is_whole) and (sort := _personal_sort(header, filled)):
        return Inference(Kind.personal, f"its header or values say: {sort}", sort)
    if dtype == "O" and _is_prose(header, filled):
        return Inference(Kind.text, "sentences rather than labels")
    if len(counts) == 1:
        return Inference(Kind.constant, "one value")
    if dtype in "Mm":
        return Inference(Kind.datetime, "dates or times")
    if original.ordered:
        return Inference(Kind.ordered, "stored as an ordered category")
    if dtype == "b" or (is_whole and len(counts) == 2 and set(counts.index) == {0, 1}):
        return Inference(Kind.boolean, "true or false" if dtype == "b" else "0 or 1")
    if (dtype == "O" or is_whole) and (
        reason := identifier_reason(header, filled, _examples(filled), is_whole)
    ):
        return Inference(Kind.identifier, reason)
    if dtype == "O":
        return _infer_labels(filled)
    if original.categorical:
        return Inference(Kind.category, "stored as a category")
    if is_whole and common_share(counts) >= 0.5:
        if re.search(f"{CODE_HEADER}|{ID_HEADER}", header):
            return Inference(Kind.category, f"{len(counts):,} repeating codes")
        if np.abs(counts.index.to_numpy(float)).max() > 2**53:
            return Inference(Kind.category, "repeating whole numbers, too long to be measurements")
    return Inference(Kind.number, "whole numbers" if is_whole else "numbers")


def _is_prose(header: str, counts: pd.Series) -> bool:
    examples = _examples(counts)
    words = examples.str.count(r"\s+").mean() + 1
    is_sentence = examples.str.contains(r"\w{3}[.!?]$").mean() > 0.5
    if re.search(TEXT_HEADER, header):
        return words >= 4 or (words >= 2 and (is_sentence or common_share(counts) < 0.9))
    return (words >= 5 and common_share(counts) < 0.8) or (words >= 6 and is_sentence and len(counts) > 7)


def _infer_labels(counts: pd.Series) -> Inference:
    labels = {label.strip().lower() for label in counts.index[:20]}
    if len(counts) == 2 and labels in _TRUTH_WORDS:
        return Inference(Kind.boolean, " or ".join(sorted(labels)))
    if 3 <= len(counts) < 20 and any(labels <= set(scale) for scale in SCALES):
        return Inference(Kind.ordered, "the steps of a known scale")
    if len(counts) > 0.6 * counts.sum() and common_share(counts) < 0.25:
        return Inference(Kind.text, "words that seldom repeat")
    return Inference(Kind.category, f"{len(counts):,} labels")
