"""A schema's column from its vote, its bins and its spelling. All of these have passed the ledger."""

import math
import re
import string
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.columns.base import Column
from tabunite.columns.datetimes import DAY, DatetimeColumn
from tabunite.columns.dtypes import OriginalDtype, unwrap
from tabunite.columns.identifiers import ID_HEADER, SERIAL_HEADER
from tabunite.columns.inference import TEXT_HEADER
from tabunite.columns.kinds import FAKE_KINDS, SCALES, Kind
from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.columns.personal import header_words, recognise
from tabunite.columns.placeholders import placeholders
from tabunite.fakes.column import FakeColumn
from tabunite.fakes.ids import IdFormat
from tabunite.fakes.name_style import NAME_SORTS
from tabunite.fakes.roles import stated_sexes
from tabunite.fakes.styles import FORMATTED_SORTS
from tabunite.models.private.bins import Bins
from tabunite.personal import headers
from tabunite.precision import Precision
from tabunite.privacy.ledger import Reader
from tabunite.private import cells
from tabunite.private.domain import OTHER
from tabunite.private.kinds import Vote
from tabunite.text.dates import DAY_FIRST, DateFormat, parse_dates
from tabunite.text.formats import TextFormat
from tabunite.text.numbers import NumberFormat

_WEEKS_FOR_WEEKDAYS = 16
_CLOSED = 0.015  # a weekday with a smaller share never comes out
_FEW_RARE = 0.05  # up to this share, rare labels give way to the common ones and not to a placeholder
_PLAIN_STYLE = {
    "case": "",
    "surname_first": False,
    "words": [5, 12],
    "full_stop": True,
    "forms": None,
    "men": 0.5,
}
_PLAIN_DTYPES = {"Int64": "int64", "boolean": "bool"}


def rare_share(bins: Bins) -> float:
    """Of the filled cells, those whose labels were not kept."""
    shares = dict(zip(bins.labels or (), bins.shares, strict=False))
    return shares.get(OTHER, 0) / (1 - shares.get(None, 0))


def as_made_up(vote: Vote, bins: Bins) -> Vote:
    """A column of labels may turn out to hold ids, names or prose, by what came out or by how little did."""
    header, rare = header_words(vote.name), rare_share(bins)
    labels = pd.Series([each for each in bins.labels or () if each not in (None, OTHER)], dtype=object)
    if len(labels) and (sort := recognise(header, labels, rare)):
        return replace(vote, kind=Kind.personal, reason="its header or values say so", sort=sort)
    if rare < 0.5:
        return vote
    is_name = (
        headers.is_name(header)
        or headers.is_role(header)
        or not (len(labels) or headers.is_place_or_thing(header))
    )
    if (
        headers.sorts_named(header)
        or headers.is_name(header)
        or (is_name and vote.commonest == "capitalised words")
    ):
        return replace(vote, kind=Kind.personal, reason="its header or values say so")
    if vote.commonest == "prose" or re.search(TEXT_HEADER, header):
        return replace(vote, kind=Kind.text, reason="sentences rather than labels")
    if re.search(f"{ID_HEADER}|{SERIAL_HEADER}", header) or (
        vote.commonest in ("code", "0123") and not len(labels)
    ):
        return replace(vote, kind=Kind.identifier, reason="codes that seldom repeat")
    return vote


def spelling_reader(vote: Vote) -> Reader | None:
    if vote.kind in FAKE_KINDS:
        return cells.id_spelling if _has_format(vote) else None
    if not (vote.is_amount and vote.is_text):
        return None
    return partial(cells.date_spelling, pattern=vote.pattern) if vote.pattern else cells.number_spelling


def _sort(vote: Vote) -> str:
    by_value = [vote.commonest] * (vote.commonest in cells.PERSONAL_CLASSES)
    found = [*filter(None, [vote.sort]), *by_value, *headers.sorts_named(header_words(vote.name)), "name"]
    return found[0] if vote.kind == Kind.personal else ""


def _has_format(vote: Vote) -> bool:
    return vote.kind == Kind.identifier or _sort(vote) in FORMATTED_SORTS or not vote.is_text


@dataclass(frozen=True)
class Builder:
    vote: Vote
    header: Any
    parts: list[Bins | None]  # its own bins, and for moments those of the time of day and of the weekday
    spellings: list[str]  # the commonest first
    marker: str  # of its empty cells

    def build(self, rows: int) -> tuple[Column, TextFormat, list[int]]:
        """The column, its spelling in a file, and the parts that it is modelled by."""
        if self.parts[0] is None:
            common = self._common("object", TextFormat())
            common.update(kind=Kind.constant, has_missing=True)
            plain = self.vote.declared.plain if self.vote.declared else "object"
            return LabelColumn(labels=[], plain_dtype=plain, **common), TextFormat(), []
        if self.vote.kind == Kind.datetime:
            return self._moments(self.parts[0])
        if self.vote.kind == Kind.number:
            return self._numbers(self.parts[0])
        column = self._made_up(rows) if self.vote.kind in FAKE_KINDS else self._labels(self.parts[0])
        return column, TextFormat(), [0] * column.varies

    def _common(self, plain: str, text_format: TextFormat, **original: Any) -> dict[str, Any]:
        """Numbers and dates come out as such, unless the column is declared to hold text."""
        vote, is_parsed = self.vote, text_format.number or text_format.date
        stored = OriginalDtype(_PLAIN_DTYPES.get(plain, plain), **original)
        if vote.declared:
            stored = (
                replace(vote.declared.original, text_format=text_format, **original)
                if vote.is_text and is_parsed
                else vote.declared.original
            )
        has_missing = bool(self.parts[0] and self.parts[0].is_empty.any())
        return {
            "name": vote.name,
            "header": self.header,
            "kind": vote.kind,
            "reason": vote.reason,
            "original": stored,
            "has_missing": has_missing,
        }

    def _labels(self, bins: Bins) -> LabelColumn:
        declared = self.vote.declared
        labels = [each for each in bins.labels or () if each is not None and each != OTHER]
        common = self._common("object", TextFormat())
        plain = declared.plain if declared else "object"
        if declared and plain != "object" and not all(map(partial(_fits, kind=declared.kind), labels)):
            plain, common["original"] = "object", OriginalDtype("object")  # an object column of several types
        scale = next(
            (each for each in SCALES if len(labels) > 2 and {x.lower() for x in labels} <= {*each}), ()
        )
        if declared and declared.order:
            labels, common["kind"] = [each for each in declared.order if each in labels], Kind.ordered
        elif scale:
            labels, common["kind"] = sorted(labels, key=lambda each: scale.index(each.lower())), Kind.ordered
        elif labels and not np.isnan(numbers := cells.numbers(pa.array(labels), cells.MARKS[0])).any():
            labels = [labels[at] for at in np.argsort(numbers)]
        unused = placeholders(labels, pd.api.types.pandas_dtype(plain).kind, common["original"].dtype)
        extra = [each for each in unused if each not in labels][: rare_share(bins) > _FEW_RARE]
        return LabelColumn(labels=labels + extra, plain_dtype=plain, has_placeholder=bool(extra), **common)

    def _made_up(self, rows: int) -> FakeColumn:
        vote, shape, id_format = self.vote, next(iter(self.spellings), "1"), None
        is_counter = _has_format(vote) and (shape == "1" or not (vote.is_text or shape.isdigit()))
        plain = vote.declared.plain if vote.declared else "Int64" if is_counter else "object"
        if is_counter:
            id_format = _id_format("9" * (len(str(rows)) + 1), is_padded=False)
        elif _has_format(vote):
            id_format = _id_format(shape, is_padded=plain == "object" and vote.commonest != "1234567")
        made: dict[str, Any] = {"sort": _sort(vote), "id_format": id_format, "style": _PLAIN_STYLE}
        return FakeColumn(
            labels=[FakeColumn.FILLED], plain_dtype=plain, **made | self._common(plain, TextFormat())
        )

    def _range(self, bins: Bins) -> dict[str, Any]:
        lows, highs = (np.array(each)[~bins.is_empty] for each in (bins.lows, bins.highs))
        decimals = max(round(-math.log10(bins.step)), 0) if bins.step else None
        precision = Precision(decimals, max(round(bins.step), 1))
        low, high = (np.ceil(lows.min()), np.floor(highs.max())) if bins.step else (lows.min(), highs.max())
        low, high = precision.snap(np.array([low, high]) * (bins.step or 1)).tolist()
        return {"precision": precision, "low": low, "high": high}

    def _number_format(self) -> NumberFormat:
        keys = [each.split("|") for each in self.spellings]
        negative = next((signs for signs, _, _ in keys if signs in ("({})", "{}-", "\u2212{}")), "-{}")
        _, prefix, suffix = keys[0] if keys else ("", "", "")
        return NumberFormat(*self.vote.marks, self.vote.padding, prefix, suffix, negative)

    def _numbers(self, bins: Bins) -> tuple[Column, TextFormat, list[int]]:
        vote, fields, text_format = (
            self.vote,
            self._range(bins),
            TextFormat(self.marker, self._number_format()),
        )
        looks_whole = bins.step == 1 and not vote.padding and max(-fields["low"], fields["high"]) < 2**63
        plain = (
            vote.declared.plain
            if vote.declared and not vote.is_text
            else "Int64"
            if looks_whole
            else "float64"
        )
        common, is_whole = self._common(plain, text_format), "Int" in plain
        original = common["original"]
        if original.element == "decimal" and vote.is_object:
            common["original"] = replace(original, scale=max(vote.padding, fields["precision"].decimals or 0))
        if re.fullmatch(
            r"u?int\d+", original.dtype.lower()
        ):  # an interval may reach past what the type holds
            limits = np.iinfo(original.dtype.lower())
            fields |= {"low": max(fields["low"], limits.min), "high": min(fields["high"], limits.max)}
        if is_whole and (fields["low"], fields["high"]) == (0, 1):
            common["kind"] = Kind.boolean
        return NumberColumn(whole_dtype=plain if is_whole else "", **fields, **common), text_format, [0]

    def _moments(self, bins: Bins) -> tuple[Column, TextFormat, list[int]]:
        vote, fields = self.vote, self._range(bins)
        if not vote.pattern:
            common = self._common("timedelta64[us]", TextFormat())
            return DatetimeColumn(is_duration=True, **fields, **common), TextFormat(), [0]
        _, times, weekdays = self.parts
        first, last = np.array(["0001-01-02", "9999-12-31"], "M8[s]").view(np.int64).tolist()
        fields |= {key: float(np.clip(fields[key], first, last)) for key in ("low", "high")}
        if times:
            fields |= {
                "precision": self._range(times)["precision"],
                "high": fields["high"] + DAY - times.step,
            }
        lows, highs = np.array(bins.lows), np.array(bins.highs)
        spans, points = lows < highs, lows[lows == highs]
        # Moving a day to its weekday must not move a frequent date, such as one that means "still open".
        is_long = spans.any() and highs[spans].max() - lows[spans].min() > 7 * _WEEKS_FOR_WEEKDAYS
        if weekdays and is_long and vote.month_edge is None and not len(points):
            shares = np.array(weekdays.shares) / np.dot(weekdays.shares, ~weekdays.is_empty)
            fields["weekdays"] = tuple(
                int(day)
                for day, share in zip(weekdays.labels or (), shares, strict=True)
                if day and share > _CLOSED
            )
        date_format, zone = self._date_format(bool(times))
        text_format = TextFormat(self.marker, date=date_format)
        common = self._common("datetime64[us]", text_format, zone=zone)
        column = DatetimeColumn(
            wall_clock=True, splits_time=bool(times), month_edge=vote.month_edge, **fields, **common
        )
        if vote.month_edge is not None:
            low, high = (
                replace(column, low=-np.inf, high=np.inf).snap(np.array([column.low, column.high])).tolist()
            )
            column = replace(column, low=low, high=high)
        return column, text_format, [0] + [1] * bool(times) + [2] * bool(column.weekdays)

    def _date_format(self, has_times: bool) -> tuple[DateFormat | None, str | int | None]:
        """The spelling and the zone that had the votes. Failing those, the output is in ISO 8601."""
        for examples in filter(None, (self.spellings, self.spellings[:1])):
            if read := parse_dates(pa.array(examples), self.vote.pattern == DAY_FIRST):
                return read[1], unwrap(read[0])[1].zone
        plain = DateFormat("{Y}-{mm}-{dd}" + " {HH}:{MM}:{SS}" * has_times)
        return plain if self.vote.is_text else None, None


def _fits(label: str, kind: str) -> bool:
    patterns = {"b": "True|False", "f": r"-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf)|nan"}
    return bool(re.fullmatch(patterns.get(kind, r"-?\d{1,20}"), label))


def _id_format(shape: str, is_padded: bool) -> IdFormat:
    prefix = re.split("9" if "9" in shape else "f", shape)[0]
    varying = {"9": string.digits} if "9" in shape else {"f": string.hexdigits[:16]}
    alphabets = [varying.get(letter, letter) for letter in shape[len(prefix) :]]
    capacity = min(math.prod(map(len, alphabets)), 2**60 if "f" in varying else 10**18)
    tiers = [[[0 if is_padded else capacity // 10, capacity]]]
    return IdFormat({prefix: 1.0}, alphabets, tiers, counts_up=False, is_thrifty=True)


def as_people(columns: Mapping[str, Column]) -> dict[str, Column]:
    """Names and contacts whose headers have one role are one person's. The first person has the row's sex."""
    sexes = [
        {"sex": {"column": name, "values": each}} for name, x in columns.items() if (each := stated_sexes(x))
    ]
    people: dict[tuple[str, int], int] = {}
    seen: list[tuple[str, str]] = []
    styled = dict(columns)
    for name, column in columns.items():
        if (
            isinstance(column, FakeColumn)
            and column.sort in (*NAME_SORTS, "email", "username")
            and not column.id_format
        ):
            role = headers.role_in(header_words(name))
            person = people.setdefault((role, seen.count((role, column.sort))), len(people))
            seen.append((role, column.sort))
            styled[name] = replace(
                column, style=column.style | {"person": person} | (sexes[0] if sexes and not person else {})
            )
    return styled
