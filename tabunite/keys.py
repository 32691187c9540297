"""How related tables hang together. Names only: nothing here holds a cell."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Reference:
    """A foreign key. A row in which any of its columns is empty refers to nothing."""

    columns: tuple[str, ...]
    table: str
    to: tuple[str, ...]  # the columns of `table` that it matches
    reason: str = "declared"
    may_own: bool = True  # False for the optional reference at which a cycle of tables is opened


@dataclass(frozen=True)
class TableKeys:
    key: tuple[str, ...] = ()  # the primary key, if there is one
    unique: tuple[tuple[str, ...], ...] = ()
    references: tuple[Reference, ...] = ()
    order: str | None = None  # the column that puts one owner's rows in order
    lookup: bool = False  # it describes no person, so it is copied as it is
    reasons: dict[str, str] = field(default_factory=dict)  # the evidence, by the name of the field
    implied: bool = (
        False  # the input lacks it: it holds only the ids that other tables have, and is never written
    )


@dataclass(frozen=True)
class KeyGraph:
    tables: dict[str, TableKeys]
    person: str | None = None  # the table whose rows are the people to protect

    def owner(self, name: str) -> Reference | None:
        """The first reference to another table that is no lookup. A table without one is a top table."""
        others = (each for each in self.tables[name].references if each.table != name and each.may_own)
        return next((each for each in others if not self.tables[each.table].lookup), None)

    def without_implied(self) -> "KeyGraph":
        """The keys of the input's own tables."""
        real = {name: keys for name, keys in self.tables.items() if not keys.implied}
        tables = {
            name: replace(keys, references=tuple(each for each in keys.references if each.table in real))
            for name, keys in real.items()
        }
        return KeyGraph(tables, self.person if self.person in real else None)

    def children(self, name: str) -> list[str]:
        """The tables whose rows this one owns."""
        return [child for child in self.tables if (owner := self.owner(child)) and owner.table == name]
