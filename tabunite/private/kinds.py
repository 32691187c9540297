"""What each column is, by its header, its declared type, and a noisy vote of its cells."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.columns import subjects
from tabunite.columns.datetimes import DAY
from tabunite.columns.identifiers import ID_HEADER
from tabunite.columns.inference import CODE_HEADER
from tabunite.columns.kinds import FAKE_KINDS, LABEL_KINDS, Kind
from tabunite.columns.personal import header_words
from tabunite.errors import TabUniteError
from tabunite.personal import headers
from tabunite.privacy.ledger import Reader
from tabunite.private import cells
from tabunite.private.budget import Budget
from tabunite.private.reading import OBJECTS, DeclaredType, RawTable
from tabunite.settings import Settings
from tabunite.text.dates import DAY_FIRST, MONTH_FIRST, PATTERNS

_SURE = 3.5  # deviations, from which a class has votes and not just noise
_MOST_STRAYS = 0.1  # of the filled cells, in a column of numbers or dates
_COMPACT = next(each for each in PATTERNS if re.fullmatch(each, "20240131"))


@dataclass(frozen=True)
class Vote:
    """All that is known of a column before its values are counted."""

    name: str
    kind: Kind
    reason: str
    declared: DeclaredType | None = None
    commonest: str = ""  # class of its filled cells
    sort: str = ""  # of a personal column, if its labels showed it
    is_object: bool = False  # its type is the vote of an object column's cells
    marks: tuple[str, str] = cells.MARKS[0]
    pattern: str = ""  # of its dates
    step: float = 0.0  # between its numbers or moments; 0: they have every digit
    padding: int = 0  # the decimals that are always written
    month_edge: int | None = None

    @property
    def is_amount(self) -> bool:
        return self.kind in (Kind.number, Kind.datetime)

    @property
    def is_text(self) -> bool:
        """Whether its cells are written out, and so have a spelling."""
        return self.declared is None or self.declared.kind == "O"

    @property
    def reader(self) -> Reader:
        """Of its numbers or seconds."""
        return (
            partial(cells.seconds, pattern=self.pattern)
            if self.pattern
            else partial(cells.numbers, marks=self.marks)
        )


def objects_of(name: str) -> str:
    """What the ledger calls the column of an object column's types."""
    return f"\0objects {name}"


def vote_on_kinds(budget: Budget, table: RawTable, settings: Settings) -> list[Vote]:
    names = [name for name in table.cells if name not in settings.drop]
    kinds = {name: Kind(kind) for name, kind in settings.declared_kinds.items()}
    kinds = dict.fromkeys(settings.labels, Kind.category) | kinds
    are_labels = [name for name in names if kinds.get(name) in (*LABEL_KINDS, Kind.boolean, Kind.constant)]
    is_plain = {
        name: each.kind in "fbMm" or (each.kind in "iu" and kinds.get(name) == Kind.number)
        for name, each in table.types.items()
    }
    queries: dict[str, tuple[Reader, int]] = {
        name: (cells.classify, len(cells.CLASSES))
        for name in names
        if name not in are_labels and not is_plain.get(name)
    }
    places = pa.array(map(str, range(len(OBJECTS))))
    queries |= {
        objects_of(name): (lambda each: pc.index_in(each, places).fill_null(-1), len(OBJECTS))
        for name in table.objects
        if name in names
    }
    counts, deviation = budget.histograms("kinds and formats", queries, 50, 0.1)
    sure = {name: np.where(each > _SURE * deviation, each, 0) for name, each in counts.items()}
    votes = []
    for name in names:
        declared = table.types.get(name)
        if name in table.objects:
            declared = DeclaredType.like(pd.Series([OBJECTS[sure[objects_of(name)].argmax()]], dtype=object))
        classes = {
            each: count
            for each, count in zip(cells.CLASSES, sure.get(name, ()), strict=False)
            if count and each != "empty"
        }
        commonest = max(classes, key=classes.__getitem__, default="")
        vote = Vote(name, Kind.category, "labels", declared, commonest, is_object=name in table.objects)
        votes.append(_decide(vote, classes, kinds.get(name), table.layout.separator, settings.day_first))
    return _with_steps(budget, votes)


def _decide(
    vote: Vote, classes: dict[str, float], told: Kind | None, separator: str, day_first: bool | None
) -> Vote:
    stored, header = vote.declared.kind if vote.declared else "O", header_words(vote.name)
    if told == Kind.structured:
        raise TabUniteError(
            f"column {vote.name!r}: --epsilon cannot split cells into parts yet, so split it first"
        )
    if told in FAKE_KINDS and stored in "Mmb":
        raise TabUniteError(
            f"column {vote.name!r} holds dates or truth values, so it cannot be of kind {told}"
        )
    if stored in "Mm":
        pattern = PATTERNS[-1 if vote.declared and vote.declared.original.element == "time" else 0]
        return replace(vote, kind=Kind.datetime, reason="dates or times", pattern=pattern * (stored == "M"))
    if told and told not in (Kind.number, Kind.datetime):
        return replace(vote, kind=told, reason="declared")
    if stored == "b" or (not told and vote.declared and vote.declared.original.categorical):
        return vote

    def votes_for(names: Container[str]) -> float:
        return sum(count for each, count in classes.items() if each in names)

    enough = (1 - _MOST_STRAYS) * sum(classes.values()) or np.inf
    if told == Kind.datetime or (
        not told and stored == "O" and votes_for([*cells.DATE_CLASSES, "20240131"]) >= enough
    ):
        pattern = _date_pattern(vote.name, classes, day_first)
        return replace(vote, kind=Kind.datetime, reason="dates or times", pattern=pattern)
    if not told and stored != "f":
        is_whole = votes_for(("1", "1234567", "0123", "20240131")) >= enough
        is_long = vote.commonest in ("1234567", "0123") and {"phone", "account"} & {
            *headers.sorts_named(header)
        }
        if vote.commonest in cells.PERSONAL_CLASSES or is_long:
            return replace(vote, kind=Kind.personal, reason="its header or values say so")
        if re.search(subjects.SUBJECT_ID, header):
            return replace(vote, kind=Kind.identifier, reason="named like a person's id")
        is_code = "0123" in classes or (is_whole and re.search(f"{CODE_HEADER}|{ID_HEADER}", header))
        if is_code or (stored == "O" and votes_for(cells.NUMBER_CLASSES) < enough):
            return vote
    marks = sorted(cells.MARKS, key=lambda each: each[0] != ("," if separator == ";" else "."))
    best = max(marks, key=lambda each: votes_for([x for x in cells.NUMBER_CLASSES if cells.accepts(each, x)]))
    return replace(vote, kind=Kind.number, reason="numbers", marks=best if stored == "O" else cells.MARKS[0])


def _date_pattern(name: str, classes: dict[str, float], day_first: bool | None) -> str:
    patterns = cells.DATE_CLASSES | {"20240131": _COMPACT}
    best = max((each for each in classes if each in patterns), key=classes.__getitem__, default="date 0")
    if patterns[best] not in (DAY_FIRST, MONTH_FIRST):
        return patterns[best]
    shown = [classes.get(each, 0) for each in ("day first", "month first")]
    if any(shown) or (day_first is None and "dots" in best):
        day_first = shown[0] >= shown[1]
    if day_first is None:
        raise TabUniteError(
            f"column {name!r}: its dates could be day first or month first; "
            "say which with --day-first or --month-first"
        )
    return DAY_FIRST if day_first else MONTH_FIRST


def _with_steps(budget: Budget, votes: list[Vote]) -> list[Vote]:
    """With the precision of each column of numbers or dates: the finest that has votes."""
    queries: dict[str, tuple[Reader, int]] = {}
    for vote in votes:
        if vote.pattern:
            queries[vote.name] = (
                (lambda each, read=vote.reader: cells.date_step(read(each))),
                len(cells.STEPS),
            )
        elif vote.is_amount and not (vote.declared and vote.declared.kind in "iu"):
            queries[vote.name] = partial(cells.decimals, marks=vote.marks), 2 * (cells.MOST_DECIMALS + 2)
    counts, deviation = budget.histograms("kinds and formats", queries, 80, 0.08)
    found = []
    for vote in votes:
        votes_by_class = counts.get(vote.name, np.zeros(1))
        # Any one class settles the precision, so a stray one must be rarer still, unless it is the winner.
        is_sure = (
            votes_by_class > np.where(votes_by_class == votes_by_class.max(), _SURE, _SURE + 1) * deviation
        )
        sure = np.flatnonzero(is_sure).tolist()
        if vote.name not in counts:
            found.append(replace(vote, step=1.0))
        elif vote.pattern:
            step = cells.STEPS[max(sure, default=2)]
            month_edge = -sure[0] if sure in ([0], [1]) else None
            found.append(replace(vote, step=DAY if isinstance(step, str) else step, month_edge=month_edge))
        else:
            most = cells.MOST_DECIMALS
            sure = sure or [0] * int(votes_by_class.argmax() == 0)  # a weak vote may still say: whole
            padded = [each - most - 2 for each in sure if each > most + 1]
            needed = max(
                [each for each in sure if each <= most + 1] or [each - 1 for each in padded] or [most + 1]
            )
            step = 10.0**-needed if needed <= most else 0.0
            found.append(replace(vote, step=step, padding=min(padded, default=0)))
    return found
