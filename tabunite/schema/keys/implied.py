"""Tables that the input lacks and its ids imply, as when visits name patients who have no table."""

from collections.abc import Iterator, Mapping

import pandas as pd

from tabunite.columns import subjects
from tabunite.columns.base import unused_name
from tabunite.keys import Reference, TableKeys
from tabunite.privacy.policy import SAFE
from tabunite.schema.keys.matching import factorized, positions
from tabunite.schema.keys.names import is_of_people, is_staff
from tabunite.schema.keys.profiles import ColumnProfile, TableProfile
from tabunite.schema.keys.roles import ancestors
from tabunite.settings import TableSettings

_FEWEST_THINGS = 50  # fewer ids of things are a list of labels


def implied_tables(
    tables: Mapping[str, TableProfile], keys: Mapping[str, TableKeys], said: Mapping[str, TableSettings]
) -> Iterator[tuple[str, pd.DataFrame, dict[str, Reference]]]:
    """For each: its name, its ids, and each table's reference to it.

    An id implies one if two tables share it, or if it is a person's and repeats in nobody's rows.
    """

    def is_nobodys(name: str) -> bool:
        above = [" ".join(tables[each].nouns) for each in (name, *ancestors(name, keys))]
        return said[name].person is not False and not any(is_of_people(x) and not is_staff(x) for x in above)

    loose: dict[str, dict[str, ColumnProfile]] = {}
    for name, table in tables.items():
        taken = {column for each in keys[name].references for column in each.columns} | set(said[name].drop)
        for column in table.columns.values():
            is_id = column.name == said[name].person or column.is_id_like or column.says(subjects.SUBJECT_ID)
            is_open = (
                column.name not in taken and said[name].kinds.get(column.name, "identifier") == "identifier"
            )
            is_own = table.is_named_by(column) and column.is_unique
            if (
                is_id
                and is_open
                and not is_own
                and not keys[name].lookup
                and column.sort in ("whole", "text")
            ):
                loose.setdefault("".join(column.words), {}).setdefault(name, column)
    for columns in loose.values():
        most = max(columns.values(), key=lambda each: len(each.values))
        columns = {x: y for x, y in columns.items() if (positions(y.values, most.values) >= 0).mean() > 0.3}
        is_person = most.says(subjects.SUBJECT_ID) or any(
            y.name == said[x].person for x, y in columns.items()
        )
        is_needed = len(columns) > 1 or (is_person and not most.is_unique and is_nobodys(next(iter(columns))))
        is_listed = most.says(subjects.LISTED_CODE) or most.words[-1] == "code"
        if (
            is_needed
            and len(most.values) >= (2 * SAFE.least_people if is_person else _FEWEST_THINGS)
            and (is_person or not is_listed)
        ):
            ids = pd.concat(
                [each.cells.dropna().drop_duplicates() for each in columns.values()], ignore_index=True
            )
            ids = ids[~pd.Index(factorized(ids)[0]).duplicated()].reset_index(drop=True)
            name, reason = (
                unused_name(f"({most.name})", tables),
                "no table lists these ids, so they stand for one",
            )
            yield (
                name,
                ids.to_frame(most.name),
                {x: Reference((y.name,), name, (most.name,), reason) for x, y in columns.items()},
            )
