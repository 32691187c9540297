"""What one column tells about whose row it is."""

import re
from functools import cached_property

import numpy as np

from tabunite.columns import subjects
from tabunite.columns.identifiers import DOUBT
from tabunite.columns.inference import Examined
from tabunite.columns.kinds import FAKE_KINDS, Kind
from tabunite.columns.personal import header_words
from tabunite.counting import count_codes
from tabunite.schema.grouping import FEW, Grouping, Rank, cell_codes, number_people

_PARTS_OF_NAMES = ("first name", "last name")
_SEXES = {"m", "f", "w", "male", "female", "man", "woman", "männlich", "weiblich", "男", "女"}


class Clues:
    def __init__(self, name: str, examined: Examined) -> None:
        self.name, self.header, self.plain = name, header_words(name), examined.plain
        self.kind, self.sort = examined.inference.kind, examined.inference.sort
        self.is_declared = examined.inference.reason == "declared"
        self.is_doubtful = examined.inference.reason.startswith(DOUBT)
        self.is_ordered = self.plain.dtype.kind in "iufMm" and self.kind not in FAKE_KINDS
        self.codes = cell_codes(self.plain, sort=self.is_ordered)
        self.distinct = int(self.codes.max(initial=-1)) + 1

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.header))

    def as_candidate(self) -> Grouping | None:
        is_subject_id = self.says(subjects.SUBJECT_ID)
        if self.kind == Kind.personal and self.sort not in _PARTS_OF_NAMES:
            reason, is_subject = "a personal value that repeats", self.distinct >= FEW
        elif self.kind == Kind.identifier or (is_subject_id and not self.is_declared and self.distinct > 2):
            reason, is_subject = "an id that repeats", is_subject_id or self.says(subjects.SUBJECT)
        else:
            return None
        if self.says(subjects.THING) and not is_subject_id:
            return None
        rank = Rank.staff if self.says(subjects.STAFF) else Rank.subject if is_subject else Rank.unclear
        return Grouping([self.name], reason, rank, number_people(self.codes[None]), True, self.is_doubtful)

    @cached_property
    def evidence(self) -> np.ndarray:
        """The codes without the zeros of an amount, which strangers share in many columns at once."""
        if self.kind != Kind.number or self.distinct <= FEW:
            return self.codes
        return np.where(self.plain.eq(0).fillna(False), -1, self.codes).astype(np.int32)

    @cached_property
    def is_birth(self) -> bool:
        if self.says(subjects.BIRTH):
            is_other = self.says(f"{subjects.THING}|{subjects.SUMMARY}|weight|place")
            return self.distinct > 2 and not is_other
        if self.plain.dtype.kind != "M":
            return False
        # Days that lie scattered over decades, unlike those of a calendar.
        days = (self.plain.max() - self.plain.min()).days
        return days > max(20 * 365, 2 * self.distinct) and self.plain.dt.day.nunique() > 4

    @cached_property
    def trait(self) -> str:
        """What the column tells of a person, in a word. Empty if nothing."""
        if self.says(subjects.STAFF) or self.says(subjects.SUMMARY):
            return ""
        if self.is_birth:
            return "birth"
        if word := re.search(f"{subjects.TRAIT}|{subjects.STANDING}", self.header):
            return word.group()
        if self.kind == Kind.personal:
            return "" if self.says(subjects.THING) else self.sort or "name"
        labels = self.plain.dropna().unique() if self.distinct <= 4 else ()
        return "sex" if len({str(each).lower() for each in labels} & _SEXES) >= 2 else ""

    @property
    def birthdays_recur(self) -> bool:
        """Whether rows share a date of birth far more often than strangers would."""
        if not self.says(subjects.BIRTH) or self.plain.dtype.kind != "M" or self.plain.dt.day.nunique() < 10:
            return False
        counts = count_codes(self.codes)
        ages = (self.plain.max() - self.plain).dt.days
        by_chance = counts.sum() / max(2 * (ages.quantile(0.75) - ages.quantile(0.25)), 1)
        return bool(np.count_nonzero(counts > 1) > 3 + 3 * by_chance * self.distinct)

    @property
    def is_stamp(self) -> bool:
        """Whether each copy of a row may have a value of its own here."""
        is_unique = self.distinct > 0.9 * int(np.count_nonzero(self.codes >= 0))
        is_serial = self.plain.dtype.kind in "iuM" and not self.says(subjects.QUANTITY)
        is_clock = self.says(subjects.MOMENT) or (self.is_ordered and self.plain.is_monotonic_increasing)
        return is_unique and (self.kind in FAKE_KINDS or is_serial or is_clock)

    @property
    def names_things(self) -> bool:
        if self.says(subjects.THING) or self.says(subjects.LISTED_CODE) or self.says(subjects.STAFF):
            return True
        if self.kind == Kind.category and self.plain.dtype.kind == "O":
            return not self.trait
        return (self.kind == Kind.datetime or self.says(subjects.MOMENT)) and not self.is_birth
