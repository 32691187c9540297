"""Primary keys, and the combinations of columns that never repeat for more reason than chance."""

from collections.abc import Collection, Iterator
from itertools import combinations
from math import prod

import numpy as np

from tabunite.columns import subjects
from tabunite.schema.keys import names
from tabunite.schema.keys.matching import combined, repeats
from tabunite.schema.keys.profiles import ColumnProfile, TableProfile

COUNTER = (
    r"\b(?:seq|sequence|line|position|pos|step|index|idx|rank|round|wave|visit|stint|turn|cycle|period)"
    r"(?:no|nr|num|number)?\b"
)
PERIOD = r"\b(?:year|yr|season|quarter|month|week|wk|day|hour|term|semester|date|time\w*|ts|epoch)\b"
_EXPECTED_REPEATS = 6  # by chance, where none is seen: it happens once in 400 times
_MOST_PARTS, _WIDEST = 10, 4
_GLANCE = 10_000  # rows, in which most combinations already repeat


def own_key(table: TableProfile) -> tuple[ColumnProfile, str] | None:
    """The column that numbers the table's rows, and why."""
    columns = list(table.columns.values())
    unique = [each for each in columns if each.sort in ("whole", "text") and each.is_unique and each.is_full]
    first = [each for each in unique if each is columns[0]]
    for reason, found in (
        (
            "named as this table's id",
            [each for each in unique if each.is_id_like and table.is_named_by(each)],
        ),
        ("named after the table", [each for each in first if table.is_named_by(each)]),
        ("named like an id", [each for each in first if each.is_id_like]),
        (
            "named like an id",
            [each for each in unique if each.says(r"\b(?:id|uuid|guid)\b") and table.rows > 20],
        ),
        ("the first column", [each for each in first if _look_like_codes(each)]),
    ):
        if found:
            return found[0], f"{reason}, and different in every row"
    return None


def _look_like_codes(column: ColumnProfile) -> bool:
    if column.values.dtype != object:
        is_dense = column.values.max() - column.values.min() < 2 * len(column.values)
        return bool(is_dense and not column.is_measure)
    return bool(column.values[:_GLANCE].str.fullmatch(r"\S*\d\S*|[A-Z_-]+|\w{1,3}").all())


def is_one_to_one(column: ColumnProfile, parents: int) -> bool:
    return column.is_unique and column.filled * (column.filled - 1) / 2 >= _EXPECTED_REPEATS * parents


def natural_key(table: TableProfile, referring: Collection[str]) -> tuple[tuple[str, ...], str] | None:
    """The fewest columns that never repeat together, as a store and a day. Those `referring` come first."""
    parts = [each for each in table.columns.values() if _may_be_a_part(each, referring)]
    parts.sort(key=lambda each: (each.name not in referring, each.sort != "moment", not each.is_id_like))
    for chosen in _combinations(parts[:_MOST_PARTS], table.rows, referring):
        codes = [each.codes for each in chosen]
        if repeats(combined(each[:_GLANCE] for each in codes)) or repeats(combined(codes)):
            continue
        columns = tuple(name for name, each in table.columns.items() if each in chosen)
        if (expected := _repeats_by_chance(codes)) >= _EXPECTED_REPEATS:
            return (
                columns,
                f"never twice together, where chance would give {expected:,.0f} such pairs of rows",
            )
        if set(columns) == set(referring) and _only_pairs(table, referring):
            return columns, "the table only pairs rows, and no pair occurs twice"
    return None


def _only_pairs(table: TableProfile, referring: Collection[str]) -> bool:
    """Whether it has nothing else but an id of its own and one more column, which is no date."""
    others = [each for name, each in table.columns.items() if name not in referring and not each.is_id_like]
    others = [each for each in others if not (each.is_unique and each.sort == "text")]
    return len(others) < 2 and not any(each.sort == "moment" or each.is_measure for each in others)


def _may_be_a_part(column: ColumnProfile, referring: Collection[str]) -> bool:
    is_named = column.is_id_like or column.says(f"{COUNTER}|{PERIOD}|{subjects.THING}")
    is_fit = column.name in referring or column.sort in ("text", "moment") or (column.sort and is_named)
    is_amount = column.says(subjects.QUANTITY) and column.sort == "whole" and not column.is_id_like
    return bool(is_fit) and not is_amount and column.is_full and 1 < len(column.values) < column.filled


def _combinations(
    parts: list[ColumnProfile], rows: int, referring: Collection[str]
) -> Iterator[tuple[ColumnProfile, ...]]:
    """Those that could tell all rows apart, and say of what or when a row is, as labels alone do not."""
    for size in range(2, _WIDEST + 1):
        for chosen in combinations(parts, size):
            labels = sum(_is_label(each) and each.name not in referring for each in chosen)
            if labels <= min(2, size - 1) and prod(len(each.values) for each in chosen) >= rows:
                yield chosen


def _is_label(column: ColumnProfile) -> bool:
    return column.sort == "text" and not names.is_id_like(column.words)


def _repeats_by_chance(codes: list[np.ndarray]) -> float:
    """The pairs of rows that would agree if one of the columns were shuffled, at the least."""

    def pairs(each: np.ndarray) -> float:
        counts = np.bincount(each).astype(float)
        return float(counts @ (counts - 1) / 2)

    everyone = len(codes[0]) * (len(codes[0]) - 1) / 2
    return min(
        pairs(combined(codes[:at] + codes[at + 1 :])) * pairs(codes[at]) / everyone
        for at in range(len(codes))
    )
