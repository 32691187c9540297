"""All that is kept about a table besides the model: its columns, rules and spelling."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tabunite.bundle import Bundle
from tabunite.errors import TabUniteError
from tabunite.policy import Policy, get_policy
from tabunite.table.columns import Column, InventedColumn, LabelColumn, NumberColumn, Values
from tabunite.table.identifiers import IdFormat
from tabunite.table.kinds import Kind
from tabunite.table.layout import Layout
from tabunite.table.moments import MomentColumn
from tabunite.table.precision import Precision
from tabunite.table.rules import Combinations, Formula, Lookup, Order, Rule
from tabunite.table.storage import Storage, unwrap

_CLASSES = {
    each.__name__: each
    for each in (
        LabelColumn,
        InventedColumn,
        NumberColumn,
        MomentColumn,
        Order,
        Formula,
        Lookup,
        Combinations,
    )
}
_FIELD_READERS = {
    "kind": Kind,
    "storage": Storage.from_json,
    "precision": lambda state: Precision(**state),
    "id_format": lambda state: state and IdFormat(**state),
    "weekdays": tuple,
}


@dataclass(frozen=True)
class Plan:
    policy: Policy
    rows: int
    columns: dict[str, Column]
    rules: list[Rule]
    layout: Layout

    @property
    def kinds(self) -> dict[Any, Kind]:
        return {column.header: column.kind for column in self.columns.values()}

    @property
    def gaps(self) -> list[Order]:
        return [rule for rule in self.rules if isinstance(rule, Order) and rule.gap]

    def with_ids_of(self, other: Self) -> Self:
        """This plan, making its fresh ids as a plan of more of the same table does."""
        columns = dict(self.columns)
        for name, theirs in other.columns.items():
            if isinstance(ours := columns[name], InventedColumn) and isinstance(theirs, InventedColumn):
                columns[name] = replace(ours, id_format=theirs.id_format)
        return replace(self, columns=columns)

    def values_of(self, frame: pd.DataFrame) -> Values:
        """The values (see `columns`) of a table that has this plan's columns."""
        given = {str(name): column for name, column in frame.items()}
        values = {}
        for name, column in self.columns.items():
            if name not in given:
                raise TabUniteError(f"the table has no column {name!r}, which the model was fitted on")
            is_number = isinstance(column, NumberColumn)
            plain, _ = unwrap(given[name], parse_text=is_number or column.storage.spelling is not None)
            if (
                is_number
                and plain.notna().any()
                and (
                    plain.dtype.kind == "O" or isinstance(column, MomentColumn) != (plain.dtype.kind in "Mm")
                )
            ):
                raise TabUniteError(
                    f"column {name!r} should be of kind {column.kind}, but holds {plain.dropna().iloc[0]!r}"
                )
            values[name] = column.encode(plain)
        return values

    def to_modelled(self, values: Values) -> pd.DataFrame:
        modelled: dict[str, Any] = {}
        for name, column in self.columns.items():
            modelled |= column.to_modelled(values[name])
        for rule in self.gaps:
            modelled[rule.gap_name] = np.clip(
                values[rule.names[1]] - values[rule.names[0]], *(rule.gap or ())
            )
        if not modelled:  # only ids and constants: a model still needs something to draw
            rows = len(next(iter(values.values())))
            modelled["(coin)"] = pd.Categorical.from_codes(np.arange(rows) % 2, pd.Index(["heads", "tails"]))
        return pd.DataFrame(modelled)

    def from_modelled(self, table: pd.DataFrame) -> Values:
        """Rounded and in range, with every derived column computed."""
        values = {name: column.from_modelled(table) for name, column in self.columns.items()}
        values |= {rule.gap_name: table[rule.gap_name].to_numpy(np.float64) for rule in self.gaps}
        for rule in self.rules:
            rule.apply(values, self.columns)
        return {name: values[name] for name in self.columns}

    def to_bundle(self) -> Bundle:
        def states(parts: Any) -> list[dict[str, Any]]:
            return [{"class": type(part).__name__, **asdict(part)} for part in parts]

        parts = {"columns": states(self.columns.values()), "rules": states(self.rules)}
        return Bundle({"policy": self.policy.name, "rows": self.rows, "layout": asdict(self.layout), **parts})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        def revive(state: dict[str, Any]) -> Any:
            fields = {name: value for name, value in state.items() if name != "class"}
            read = {name: reader(fields[name]) for name, reader in _FIELD_READERS.items() if name in fields}  # type: ignore[operator]
            return _CLASSES[state["class"]](**fields | read)

        meta = bundle.meta
        columns = {state["name"]: revive(state) for state in meta["columns"]}
        return cls(
            get_policy(meta["policy"]),
            meta["rows"],
            columns,
            list(map(revive, meta["rules"])),
            Layout.from_json(meta["layout"]),
        )
