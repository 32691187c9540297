"""What a database declares of a table: its types, keys, checks and defaults.

This is stored in models, which anyone may have written, so `sql/` validates all of it again before use.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from tabunite.io.sql.expressions import columns_in, quotes_only, texts_in
from tabunite.io.sql.types import SqlType
from tabunite.keys import Reference, TableKeys

Columns = tuple[str, ...]


@dataclass(frozen=True)
class DeclaredColumn:
    type: str = ""  # as its database spells it
    required: bool = False
    labels: tuple[str, ...] | None = None  # of an enum, or of a check that lists them
    enum: str = ""  # the name of its enum type
    is_vocabulary: bool = False  # the labels are plain words that a programmer typed, like a column's name
    default: str = ""
    counter: str = ""  # how the database numbers new rows: rowid, autoincrement, serial, identity or always


@dataclass(frozen=True)
class ForeignKey:
    columns: Columns
    table: str
    to: Columns
    on_delete: str = ""
    on_update: str = ""


@dataclass(frozen=True)
class Declaration:
    dialect: str = ""
    table: str = ""
    columns: dict[str, DeclaredColumn] = field(default_factory=dict)
    key: Columns = ()
    unique: tuple[Columns, ...] = ()
    indexes: tuple[Columns, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    checks: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()  # what is not carried to an output; these quote no value

    @property
    def keys(self) -> TableKeys:
        why = "declared in the database"
        references = tuple(Reference(each.columns, each.table, each.to, why) for each in self.foreign_keys)
        reasons = {name: why for name in ("key", "unique") if getattr(self, name)}
        return TableKeys(self.key, self.unique, references, reasons=reasons)

    def length_of(self, name: str) -> int | None:
        """How many characters the column may hold. None too for a unique one, whose cells must not be cut."""
        if (name,) in (self.key, *self.unique):
            return None
        sort = SqlType.parse(self.columns[name].type) if name in self.columns else None
        return sort.length if sort else None

    def texts(self, name: str) -> set[str]:
        """All the text that is quoted about this column."""
        column = self.columns[name]
        about = [column.default, *(check for check in self.checks if name in columns_in(check))]
        return {*(column.labels or ()), *(text for each in about for text in texts_in(each))}

    def without(self, dropped: Collection[str]) -> Self:
        """With no mention of these columns."""
        is_kept = set(dropped).isdisjoint
        return replace(
            self,
            columns={name: each for name, each in self.columns.items() if name not in dropped},
            key=self.key if is_kept(self.key) else (),
            unique=tuple(filter(is_kept, self.unique)),
            indexes=tuple(filter(is_kept, self.indexes)),
            foreign_keys=tuple(each for each in self.foreign_keys if is_kept(each.columns)),
            checks=tuple(check for check in self.checks if is_kept(columns_in(check))),
            lost=tuple(each for each in self.lost if not any(repr(name) in each for name in dropped)),
        )

    def showing(self, labels: Mapping[str, Collection[str]], public: Collection[str] = ()) -> Self:
        """Quoting no value but these, as an enum, a check or a default may name a person.

        `labels` are those that come out anyway, for each column of labels. A `public` column keeps all.
        """
        columns, shown, lost = {}, {}, list(self.lost)
        for name, column in self.columns.items():
            shown[name] = self.texts(name) if name in public else set(labels.get(name, ()))
            if column.is_vocabulary and name in labels:
                shown[name] |= set(column.labels or ())
            kept = tuple(label for label in column.labels or () if label in shown[name])
            if len(kept) < len(column.labels or ()):
                lost.append(f"the rare and unused labels of {name!r}, unless you call it `public`")
            if name not in public and not quotes_only(column.default, shown[name]):
                lost.append(f"the default of {name!r}, which may quote someone")
                column = replace(column, default="")
            columns[name] = replace(column, labels=kept or None)
        checks = []
        for check in self.checks:
            names = columns_in(check)
            if set(names) <= set(public) or quotes_only(check, set().union(*map(shown.__getitem__, names))):
                checks.append(check)
            else:
                lost.append(f"a check on {listed(names)}, which may quote someone")
        return replace(self, columns=columns, checks=tuple(checks), lost=tuple(dict.fromkeys(lost)))


def listed(names: Collection[str]) -> str:
    return ", ".join(map(repr, names))
