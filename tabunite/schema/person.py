"""Who a table's rows are about, when one person may have several."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from tabunite.columns.inference import Examined, examine, judge_by_people
from tabunite.errors import TabUniteError
from tabunite.schema.candidates import choose_candidate
from tabunite.schema.grouping import cell_codes, number_people
from tabunite.settings import TableSettings

_MOST_NAMED = 6


@dataclass(frozen=True)
class Person:
    """Rows that agree in these columns are one person's."""

    columns: list[str]
    reason: str

    def numbers(self, frame: pd.DataFrame) -> np.ndarray:
        """Each row's person, from 0 up. A row that is empty in all the columns is a person of its own."""
        return _numbers(cells for name, cells in frame.items() if str(name) in self.columns)

    def describe(self) -> str:
        is_long = len(self.columns) > _MOST_NAMED
        alike = f"all {len(self.columns)} of their columns" if is_long else ", ".join(map(repr, self.columns))
        return f"rows that agree in {alike} count as one person ({self.reason})"

    def require(self, frame: pd.DataFrame, least: int) -> None:
        if (people := int(self.numbers(frame).max()) + 1) < least:
            raise TabUniteError(
                f"{self.describe()}, so the table has {people} person(s), too few to hide any: it needs "
                f"{least}. Name the right column with --person, or say --no-person if nobody recurs"
            )


def find_person(examined: Mapping[Any, Examined], declared: str | Literal[False] | None) -> Person | None:
    """None if every row is another person, as a `declared` of False says."""
    if declared is not None:
        return None if declared is False else Person([declared], "declared")
    found = choose_candidate(examined)
    return Person(found.columns, found.reason) if found else None


def examine_with_person(
    frame: pd.DataFrame, settings: TableSettings
) -> tuple[dict[Any, Examined], Person | None]:
    """The person, and each column's kind with its values counted by people."""
    examined = examine(frame, settings.declared_kinds)
    person = find_person(examined, settings.person)
    return (judge_by_people(examined, person.numbers(frame)) if person else examined), person


def _numbers(columns: Iterable[pd.Series]) -> np.ndarray:
    return number_people(np.array([cell_codes(cells) for cells in columns]))
