"""All that is kept about a table besides the model: its columns, rules and spelling."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from tabunite.bundle import Bundle, revive, tagged
from tabunite.cells.structures import Structures
from tabunite.columns.base import Column, Values, unused_name
from tabunite.columns.datetimes import DatetimeColumn
from tabunite.columns.dtypes import unwrap
from tabunite.columns.kinds import Kind
from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.conditions import Condition
from tabunite.errors import TabUniteError
from tabunite.fakes.column import FakeColumn
from tabunite.io.layout import Layout
from tabunite.keys import TableKeys
from tabunite.privacy.policy import Policy, get_policy
from tabunite.rules.arithmetic import Computed
from tabunite.rules.base import Rule
from tabunite.rules.codes import Codes
from tabunite.rules.combinations import Combinations
from tabunite.rules.formula import Formula
from tabunite.rules.if_then import IfThen
from tabunite.rules.lookup import Lookup
from tabunite.rules.order import Order
from tabunite.rules.permutation import Permutation
from tabunite.rules.ties import Ties
from tabunite.rules.together import Together
from tabunite.schema.person import Person

# What a model file calls each sort of column and rule. A class may be renamed or moved, but its tag stays.
TAGS: dict[str, type[Any]] = {
    "labels": LabelColumn,
    "fake": FakeColumn,
    "number": NumberColumn,
    "datetime": DatetimeColumn,
    "order": Order,
    "ties": Ties,
    "formula": Formula,
    "lookup": Lookup,
    "combinations": Combinations,
    "computed": Computed,
    "if-then": IfThen,
    "together": Together,
    "permutation": Permutation,
    "codes": Codes,
}


@dataclass(frozen=True)
class Schema:
    policy: Policy
    rows: int
    columns: dict[str, Column]
    rules: list[Rule]
    layout: Layout
    person: Person | None = None
    structures: Structures = field(default_factory=Structures)
    # For each column, its helper columns whose usual names are taken, and what they are called instead.
    renamed: dict[str, dict[str, str]] = field(default_factory=dict)
    exchanges: bool = True  # broken rows are mended by exchanging cells, which format 1's are not
    keys: TableKeys = field(default_factory=TableKeys)  # of a table that has no others beside it

    def with_distinct_helpers(self) -> Self:
        taken, renamed, rules = set(self.columns), {}, []

        def claim(name: str) -> str:
            taken.add(name := unused_name(name, taken))
            return name

        for name in self.columns:
            helpers = {each: claim(each) for each in self.own_columns(name, np.empty(0)) if each != name}
            if changed := {old: new for old, new in helpers.items() if old != new}:
                renamed[name] = changed
        for rule in self.rules:
            if isinstance(rule, Order) and rule.derives:
                rule = replace(rule, gap_suffix=claim(rule.gap_name).removeprefix(rule.gap_name))
            rules.append(rule)
        return replace(self, rules=rules, renamed=renamed)

    def without(self, names: Collection[str]) -> Self:
        """Without these columns, and the rules that name them."""
        columns = {name: column for name, column in self.columns.items() if name not in names}
        return replace(
            self, columns=columns, rules=[each for each in self.rules if set(each.names) <= columns.keys()]
        )

    def as_modelled(self, name: str, helpers: dict[str, Any]) -> dict[str, Any]:
        """What a column says of its helper columns, under the names that those have in the modelled table."""
        return {self.renamed.get(name, {}).get(key, key): each for key, each in helpers.items()}

    @property
    def kinds(self) -> dict[Any, Kind]:
        """Of the user's columns."""
        owned = ((self.structures.owner(name), column) for name, column in self.columns.items())
        return {(owner or each).header: Kind.structured if owner else each.kind for owner, each in owned}

    @property
    def gaps(self) -> list[Order]:
        return [rule for rule in self.rules if isinstance(rule, Order) and rule.derives]

    @cached_property
    def codes(self) -> dict[str, Codes]:
        return {rule.names[0]: rule for rule in self.rules if isinstance(rule, Codes)}

    def values_of(self, frame: pd.DataFrame) -> Values:
        """The values (see `columns`) of a table that has this schema's columns."""
        return self.values_of_parts(self.structures.split(frame))

    def values_of_parts(self, frame: pd.DataFrame) -> Values:
        """The same, once its structured columns are split."""
        given = {str(name): column for name, column in frame.items()}
        values = {}
        for name, column in self.columns.items():
            if name not in given:
                name = (self.structures.owner(name) or column).name
                raise TabUniteError(f"the table has no column {name!r}, which the model was fitted on")
            is_number = isinstance(column, NumberColumn)
            plain, _ = unwrap(given[name], parse_text=is_number or column.original.text_format is not None)
            if (
                is_number
                and plain.notna().any()
                and (
                    plain.dtype.kind == "O"
                    or isinstance(column, DatetimeColumn) != (plain.dtype.kind in "Mm")
                )
            ):
                held = {"O": "text", "M": "dates", "m": "durations"}.get(plain.dtype.kind, "numbers")
                raise TabUniteError(f"column {name!r} should be of kind {column.kind}, but holds {held}")
            values[name] = column.encode(plain)
        return values

    def own_columns(self, name: str, cells: np.ndarray) -> dict[str, Any]:
        codes = self.codes.get(name)
        return codes.to_modelled(cells, self.columns) if codes else self.columns[name].to_modelled(cells)

    def to_modelled(self, values: Values) -> pd.DataFrame:
        modelled: dict[str, Any] = {}
        for name in self.columns:
            modelled |= self.as_modelled(name, self.own_columns(name, values[name]))
        for rule in self.gaps:
            modelled[rule.gap_name] = rule.gaps(values, self.columns)
        if not modelled:  # only ids and constants: a model still needs something to draw
            rows = len(next(iter(values.values())))
            modelled["(coin)"] = pd.Categorical.from_codes(np.arange(rows) % 2, pd.Index(["heads", "tails"]))
        return pd.DataFrame(modelled)

    def from_modelled(self, table: pd.DataFrame, given: Values | None = None) -> Values:
        """Rounded and in range, with every derived column computed. The table may lack what is `given`."""
        given = given or {}
        drawn = {
            name: given[name] if name in given else each.from_modelled(self._seen_by(name, table))
            for name, each in self.columns.items()
        }
        for name, codes in self.codes.items():
            if name not in given:
                drawn[name] = codes.from_modelled(self._seen_by(name, table), drawn, self.columns)
        self.structures.conform(values := dict(drawn), self.columns, drawn)
        values |= {rule.gap_name: table[rule.gap_name].to_numpy(np.float64) for rule in self.gaps}
        for rule in self.rules:
            rule.apply(values, self.columns)
        self.structures.conform(values, self.columns, drawn)
        return {name: values[name] for name in self.columns}

    def _seen_by(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        renamed = self.renamed.get(name)
        return table.assign(**{usual: table[own] for usual, own in renamed.items()}) if renamed else table

    def steer(self, name: str, condition: Condition) -> dict[str, Condition]:
        """A condition on a column's values as conditions on modelled columns."""
        codes = self.codes.get(name)
        return self.as_modelled(
            name, codes.steer(condition, self.columns) if codes else self.columns[name].steer(condition)
        )

    def to_bundle(self) -> Bundle:
        columns, rules = tagged(self.columns.values(), TAGS), tagged(self.rules, TAGS)
        about: dict[str, Any] = {"policy": self.policy.name, "rows": self.rows, "layout": asdict(self.layout)}
        about["person"] = self.person and asdict(self.person)
        about |= {
            "structures": self.structures.to_state(),
            "renamed": self.renamed,
            "exchanges": self.exchanges,
            "keys": asdict(self.keys),
        }
        return Bundle(about | {"columns": columns, "rules": rules})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        meta = bundle.meta
        columns, rules = (
            [revive(TAGS[each["tag"]], each) for each in meta[key]] for key in ("columns", "rules")
        )
        person = revive(Person, meta["person"]) if meta.get("person") else None
        by_name = {column.name: column for column in columns}
        policy, layout = get_policy(meta["policy"]), revive(Layout, meta["layout"])
        structures = Structures.from_state(meta.get("structures", []))
        newer = meta.get("renamed", {}), meta.get("exchanges", False), revive(TableKeys, meta.get("keys", {}))
        return cls(policy, meta["rows"], by_name, rules, layout, person, structures, *newer)
