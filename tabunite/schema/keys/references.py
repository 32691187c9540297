"""Foreign keys, from the values that one column shares with another's and from their names.

Small whole numbers include each other by chance, so there the names must speak. Codes and scattered numbers
speak for themselves.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tabunite.columns import subjects
from tabunite.keys import Reference, TableKeys
from tabunite.personal import headers
from tabunite.schema.keys import names
from tabunite.schema.keys.matching import EMPTY, matched, positions
from tabunite.schema.keys.names import Likeness
from tabunite.schema.keys.profiles import ColumnProfile, TableProfile

# The share of a column's rows that must find a parent. The plainer the name, the more orphans it bears.
_LEAST_SHARE = {
    Likeness.table: 0.2,
    Likeness.same_column: 0.3,
    Likeness.partial: 0.6,
    Likeness.role: 0.7,
    Likeness.none: 0.7,
}
_TELLING = 14  # nats: the values meet by chance about once in a million times
_SHIFTS = (1, 2, 3, 5, 7)
_FEWEST_PARENTS = 50  # for the ends of two ranges to tell anything
_NEARLY_UNIQUE = 0.9
_NAMES = {
    Likeness.table: "it is named after that table",
    Likeness.same_column: "it has that key's name",
    Likeness.partial: "their names are alike",
    Likeness.role: "its name is a role that such a row may have",
}


@dataclass(frozen=True)
class _Match:
    table: TableProfile
    column: ColumnProfile
    parent: TableProfile
    key: ColumnProfile
    is_primary: bool

    @cached_property
    def likeness(self) -> Likeness:
        found = names.likeness(
            self.column.words, self.parent.nouns, self.key.words, self.table is self.parent
        )
        is_own_number = self.table.is_named_by(self.column) and found < Likeness.table
        return Likeness.none if is_own_number and self.column.is_unique else found

    @cached_property
    def is_found(self) -> np.ndarray:
        return positions(self.column.values, self.key.values) >= 0

    @cached_property
    def share(self) -> float:
        """Of the rows or of the values, as one stand-in for `unknown` may fill most rows."""
        return max(self.row_share, float(self.is_found.mean()))

    @property
    def row_share(self) -> float:
        return float(self.column.counts[self.is_found].sum() / self.column.filled)

    @cached_property
    def _are_numbers(self) -> bool:
        return self.column.sort == self.key.sort == "whole" and self._numbers is not None

    @cached_property
    def _numbers(self) -> tuple[pd.Index, pd.Index] | None:
        ours, theirs = (
            pd.Index(pd.to_numeric(each.values.to_numpy(), errors="coerce"))
            for each in (self.column, self.key)
        )
        return (ours, theirs) if ours.dtype.kind == theirs.dtype.kind == "i" and theirs.is_unique else None

    @cached_property
    def is_telling(self) -> bool:
        """Whether the values would hardly meet by chance."""
        found = self.column.values[self.is_found]
        if self.column.values.dtype == object and not self._are_numbers:
            # `Q1` or `B` is in any list, but few of all the words of a length are in one.
            lengths, is_word = found[:1000].str.len().to_numpy(), found[:1000].str.isalpha()
            rarity = np.minimum(lengths, 6) * np.log(26) - np.log(len(self.key.values))
            nats = np.where(lengths + is_word > 3, rarity.clip(0.3), 0.3 * (lengths + is_word > 2)).sum()
            return len(found) >= 3 and nats >= (_TELLING / 2 if self.is_found.all() else _TELLING)
        if self._numbers is None:
            return False
        ours, theirs = self._numbers
        step = int(np.gcd.reduce(np.r_[ours, theirs])) or 1
        shifted = [ours + sign * step * each for each in _SHIFTS for sign in (1, -1)]
        chance = max(
            np.mean([np.mean(theirs.get_indexer(each) >= 0) for each in shifted]), 1 / (len(ours) + 1)
        )
        share = float(self.is_found.mean())
        return share > 2 * chance and len(found) * np.log(share / chance) >= _TELLING

    @cached_property
    def reach(self) -> float:
        """The share of the parent's keys that lie between the column's ends."""
        if not self._are_numbers or self._numbers is None:
            return 1.0
        ours, theirs = self._numbers[0][self.is_found], self._numbers[1]
        return float(np.mean((theirs >= ours.min()) & (theirs <= ours.max())))

    @property
    def fills_the_range(self) -> bool:
        """Whether both run between the same ends, and those are not such as any two lists may have."""
        if self._numbers is None or self.column.is_unique or len(self.column.values) < _FEWEST_PARENTS:
            return False
        is_round = len(self.key.values) % 5 == 0 and self._numbers[1].min() < 1000
        return self.share > 0.98 and self.reach > 1 - 4 / len(self.column.values) and not is_round

    def holds(self) -> bool:
        column, likeness = self.column, self.likeness
        if self.share < _LEAST_SHARE[likeness] or (column.is_measure and likeness < Likeness.table):
            return False
        if not self.is_primary:
            is_named = likeness >= Likeness.partial and (column.is_id_like or self.is_telling)
            return is_named and (self.is_telling or column.words[-len(self.key.words) :] == self.key.words)
        if self.is_telling:
            return likeness > Likeness.none or not column.is_unique or self.share > 0.95
        if likeness == Likeness.none:
            is_of_another = column.says(subjects.THING) or headers.is_role(
                " ".join(names.nouns(column.words))
            )
            return column.is_id_like and not is_of_another and self.fills_the_range
        if column.is_id_like or (likeness == Likeness.role and self.table is self.parent):
            return likeness >= Likeness.same_column or self.share > 0.9
        # A bare `rating` or `orders` may be a score or a count, which stays among the lowest keys.
        is_plural = names.nouns(column.words) != column.words and column.words != self.key.words
        is_person = column.says(r"\b(?:by|to)$") or headers.is_role(" ".join(column.words))
        is_named = likeness != Likeness.partial or column.sort == "text" or is_person
        return is_named and not is_plural and self.share > 0.8 and (is_person or self.reach > 0.5)

    @property
    def rank(self) -> tuple[object, ...]:
        is_staff = self.column.says(subjects.STAFF) and names.is_staff(" ".join(self.parent.nouns))
        named = max(self.likeness, Likeness.partial if self.is_telling else Likeness.none)
        fit = round(self.share, 1), self.likeness, self.is_primary, is_staff, round(self.reach, 1)
        return named, *fit, self.parent.rows

    def reference(self) -> Reference:
        by_values = "chance would not give that" if self.is_telling else "both have the same range"
        reason = f"{_found(self.row_share)}, and {_NAMES.get(self.likeness, by_values)}"
        return Reference((self.column.name,), self.parent.name, (self.key.name,), reason)


def _found(share: float) -> str:
    return (
        "every value is there" if share == 1 else f"{min(share, 0.999):.1%} of its rows find a parent there"
    )


def single_references(
    table: TableProfile, tables: Mapping[str, TableProfile], keys: Mapping[str, TableKeys]
) -> list[Reference]:
    """For each column of `table`, the key that it most plainly refers to."""
    best = []
    for column in table.columns.values():
        matches = [
            _Match(
                table, column, parent, key, (key.name,) == keys[parent.name].key or not keys[parent.name].key
            )
            for parent in (tables.values() if column.sort in ("whole", "text") else ())
            for key in _targets(parent, keys[parent.name])
            if key is not column
        ]
        held = [each for each in matches if _points_up(each, keys) and each.holds()]
        best += [max(held, key=lambda each: each.rank)] if held else []
    return [each.reference() for each in best if not any(_repeats(each, other) for other in best)]


def _targets(parent: TableProfile, keys: TableKeys) -> Iterator[ColumnProfile]:
    """An id that is not quite unique is among them, to be refused, or the tables would fall apart."""
    for column in parent.columns.values():
        if column.sort not in ("whole", "text"):
            continue
        is_own_id = not keys.key and column.is_id_like and parent.is_named_by(column)
        is_unique = len(column.values) >= (_NEARLY_UNIQUE if is_own_id else 1) * column.filled
        is_code = column.is_id_like or column.sort == "text" or parent.is_named_by(column)
        if (column.name,) == keys.key or (is_unique and is_code and column.filled > 0.9 * parent.rows):
            yield column


def _points_up(match: _Match, keys: Mapping[str, TableKeys]) -> bool:
    """Of two columns that are both unique, only one refers to the other."""
    table, column, parent, key = match.table, match.column, match.parent, match.key
    if table is parent:
        is_own = (column.name,) == keys[table.name].key or not match.is_primary
        return not is_own and bool(
            (column.cells.astype(object).map(str) != key.cells.astype(object).map(str)).mean() > 0.5
            or not column.is_full
        )
    if not column.is_unique:
        return not (table.is_named_by(column) and len(column.values) >= _NEARLY_UNIQUE * column.filled)

    def standing(each: TableProfile, own: ColumnProfile) -> tuple[object, ...]:
        is_key = (own.name,) == keys[each.name].key
        return each.is_named_by(own), len(own.values), is_key, len(each.columns), -list(keys).index(each.name)

    return standing(parent, key) > standing(table, column)


def _repeats(match: _Match, other: _Match) -> bool:
    """Whether it is a copy of a parent's cell, such as an e-mail address beside the customer's id."""
    is_named_apart = match.key is other.key and match.likeness > Likeness.none
    is_better = (match.is_primary, match.rank) >= (other.is_primary, other.rank)
    if match.parent is not other.parent or is_named_apart or is_better:
        return False
    ours, theirs = (matched([each.column.coded], [each.key.coded]) for each in (match, other))
    return bool(np.mean((ours == theirs) | (ours < 0)) > 0.9)


def composite_references(
    table: TableProfile, tables: Mapping[str, TableProfile], keys: Mapping[str, TableKeys]
) -> Iterator[tuple[Reference, bool]]:
    """Those to another table's composite key, each with whether every row finds its parent."""
    own = keys[table.name]
    own_keys = [set(each) for each in (own.key, *own.unique)]
    for parent in tables.values():
        for key in (keys[parent.name].key, *keys[parent.name].unique):
            columns = [_namesake(table, parent, parent.columns[name]) for name in key]
            ours = list(dict.fromkeys(filter(None, columns)))
            if parent is table or len(key) < 2 or len(ours) < len(key):
                continue
            named, theirs = tuple(each.name for each in ours), [parent.columns[name].coded for name in key]
            rows = matched([each.coded for each in ours], theirs)
            share = float(np.mean(rows[rows != EMPTY] >= 0)) if (rows != EMPTY).any() else 0
            # Two series on one calendar share every store and day without either being the other's parent.
            is_grid = parent.rows > 0.9 * np.prod([float(len(values)) for _, values in theirs])
            is_sibling = any(set(named) == each or (set(named) < each and is_grid) for each in own_keys)
            if share > 0.8 and not is_sibling:
                reason = f"{_found(share)}, and the columns have that key's names"
                yield Reference(named, parent.name, key, reason), bool((rows >= 0).all())


def _namesake(table: TableProfile, parent: TableProfile, key: ColumnProfile) -> ColumnProfile | None:
    """`visit_date` is the namesake of `date` in the table of visits, and the other way round."""

    def bare(column: ColumnProfile) -> names.Words:
        return tuple(word for word in column.words if word not in parent.nouns)

    alike = [each for each in table.columns.values() if each.sort and bare(each) == bare(key)]
    return max(alike, key=lambda each: (each.name == key.name, each.words == key.words), default=None)
