"""What is kept of how one table's rows hang together. Nothing here holds a cell."""

from dataclasses import dataclass

from tabunite.columns.base import unused_name
from tabunite.columns.kinds import Kind
from tabunite.keys import Reference
from tabunite.schema.table import Schema


@dataclass(frozen=True)
class Level:
    """People, or things of theirs such as orders, or rows. Each is a table to the model."""

    table: str
    columns: tuple[str, ...]  # of the schema, fixed for one of them
    ids: tuple[str, ...] = ()  # those of the columns that say which one it is
    gaps: tuple[str, ...] = ()  # those that some of its rows leave empty
    order: str | None = None
    direction: int = 1  # in which the input lists them by `order`: 1, -1, or 0 for none


@dataclass(frozen=True)
class History:
    levels: tuple[Level, ...]
    people: int  # or rows, if that is the only level
    is_grouped: bool = False  # one person's rows stand together
    by_id: str | None = None  # the id in whose order the people stand
    by_time: int = 0  # the direction in which all rows follow the order, whoever's they are

    @property
    def has_people(self) -> bool:
        return len(self.levels) > 1

    @property
    def order(self) -> str | None:
        return next((level.order for level in self.levels if level.order), None)

    def describe(self, schema: Schema) -> list[str]:
        order = f", in the order of {self.order!r}" if self.order else ""
        lines = [f"each made-up person gets a history of rows{order}"] * self.has_people
        for at, level in enumerate(self.levels[:-1]):
            below = {_whole(schema, name) for each in self.levels[at + 1 :] for name in each.columns}
            named = (_whole(schema, x) for x in level.columns if schema.columns[x].kind != Kind.constant)
            fixed = ", ".join(repr(name) for name in dict.fromkeys(named) if name not in below)
            lines += [f"fixed for each {repr(level.ids[0]) if at else 'person'}: {fixed}"] * bool(fixed)
        return lines


def _whole(schema: Schema, name: str) -> str:
    """The user's column of which this one may be a part."""
    return (schema.structures.owner(name) or schema.columns[name]).name


def key_column(schema: Schema, level: Level) -> str:
    """This and the next two are columns that the model's tables have beside the user's."""
    return unused_name(f"({level.table} id)", schema.columns)


def gap_column(schema: Schema, name: str) -> str:
    return unused_name(f"({name} is empty)", schema.columns)


def parent_column(schema: Schema, reference: Reference) -> str:
    return unused_name(f"(row of {reference.columns[0]})", schema.columns)
