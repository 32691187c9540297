"""A table as it will be in the output: its cells in their final types, and what is declared of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from tabunite.columns.arrow_types import plain_cells
from tabunite.io.arrow_tables import arrow_tables
from tabunite.io.declared import Declaration, DeclaredColumn, ForeignKey
from tabunite.io.layout import Layout
from tabunite.io.sql.base import Spelled, Writable
from tabunite.io.sql.expressions import portable
from tabunite.io.sql.types import INTEGERS, TEXTS, SqlType, conform, type_of
from tabunite.text.formats import spell_column

_MOST_NEW_LABELS = 2
# The defaults that mean the same in every database, by the family of the column's type.
_DEFAULTS = {
    **dict.fromkeys((*INTEGERS, "decimal", "float"), r"(?:- )?\d+(?:\.\d+)?"),
    **dict.fromkeys(TEXTS, r"'(?:[^']|'')*'"),
    **dict.fromkeys(("timestamp", "zoned"), "CURRENT_TIMESTAMP"),
    "date": "CURRENT_DATE",
    "bool": "TRUE|FALSE",
}
_TRUTHS = {"0": "FALSE", "1": "TRUE", "'f'": "FALSE", "'t'": "TRUE"}


@dataclass
class Plan:
    name: str
    cells: pa.Table
    declared: Declaration  # only what the output will have
    types: dict[str, sa.types.TypeEngine]
    source_keys: tuple[ForeignKey, ...]  # those that the input declared
    orphaned: set[tuple[str, ...]] = field(default_factory=set)  # foreign keys that some rows break
    self_links: list[np.ndarray] = field(default_factory=list)  # each row's parents in the table itself
    depths: np.ndarray | None = None  # how many generations of those a row has above it

    def lose(self, what: str) -> None:
        self.declared = replace(self.declared, lost=(*self.declared.lost, what))

    def greatest(self, column: str) -> int:
        return int(pc.max(self.cells[column]).as_py() or 0)

    def generations(self) -> Iterator[pa.Table]:
        """The rows in parts, each of which refers only to earlier ones."""
        depths = np.zeros(len(self.cells), int) if self.depths is None else self.depths
        return (self.cells.filter(depths == depth) for depth in np.unique(depths))


def plan_table(name: str, frame: pd.DataFrame, database: Writable) -> Plan:
    """Each column gets its declared type if its cells fit that, and else one that holds them."""
    layout, frame = Layout.of(frame), frame.rename(columns=str)
    declared = layout.declared or Declaration()
    declared = declared.without(declared.columns.keys() - set(frame.columns))
    table, cells, columns = next(arrow_tables([frame], layout)), {}, {}
    plan = Plan(name, table, declared, {}, declared.foreign_keys)
    for column in table.column_names:
        cells[column] = _plain(table[column], column)
        own = declared.columns.get(column, DeclaredColumn())
        text_format = layout.text_formats.get(column)
        if text_format and text_format.date and declared.dialect == database.dialect == "sqlite":
            cells[column] = spell_column(frame[column], text_format)
        elif column in layout.variables and layout.variables[column].is_json and not own.type:
            own = replace(own, type="JSON")
        cells[column], columns[column] = _typed(plan, column, cells[column], own, database)
    plan.cells, plan.declared = pa.table(cells), replace(plan.declared, table=name, columns=columns)
    return plan


def _plain(cells: pa.ChunkedArray, name: str) -> pa.Array:
    plain = plain_cells(cells, name).combine_chunks()
    if isinstance(plain, pa.ExtensionArray):  # pandas' periods and intervals
        return pa.array(plain.to_pandas().astype("string").to_numpy(object, na_value=None), pa.string())
    plain = plain.dictionary_decode() if pa.types.is_dictionary(plain.type) else plain
    if pa.types.is_large_list(plain.type) or pa.types.is_fixed_size_list(plain.type):
        return plain.cast(pa.list_(plain.type.value_type))
    if plain.type == pa.float32():  # through its shortest text, so that 0.1 stays 0.1
        return plain.cast(pa.string()).cast(pa.float64())
    return plain.cast(
        {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}.get(plain.type, plain.type)
    )


def _typed(
    plan: Plan, name: str, cells: pa.Array, own: DeclaredColumn, database: Writable
) -> tuple[pa.Array, DeclaredColumn]:
    source, target = plan.declared.dialect, database.dialect
    wanted = None if own.type == "ENUM" else SqlType.parse(own.type)
    wanted = wanted and wanted.translated(source, target)
    fitted = conform(cells, wanted, target) if wanted else None
    if wanted and source == target == "sqlite" and fitted is None and not pa.types.is_decimal(cells.type):
        fitted = conform(cells, type_of(cells, target), target)  # any column takes any cell there
    if wanted and wanted.family == "other" and fitted is not None and not database.accepts(fitted, wanted):
        fitted = None
    if fitted is None and pa.types.is_nested(cells.type) and (nested := database.nested(cells)) is not None:
        plan.types[name] = nested
        return cells, DeclaredColumn(required=own.required and not cells.null_count)
    sort = wanted if wanted and fitted is not None else type_of(cells, target)
    if wanted and fitted is None:
        plan.lose(f"the type {wanted} of {name!r}, which its new cells do not fit: it is {sort}")
    if own.required and cells.null_count:
        plan.lose(f"NOT NULL on {name!r}, which has empty cells")
    cells = conform(cells, sort, target) if fitted is None else fitted
    labels = _labels(plan, name, cells, own.labels)
    enum = database.enum(own.enum, labels) if own.enum and labels else None
    plan.types[name] = Spelled(str(sort)) if enum is None else enum
    default = _default(own.default, sort, source == target and fitted is not None)
    if own.default and (not default or (labels and default.strip("'") not in labels)):
        plan.lose(f"the default of {name!r}")
        default = ""
    return cells, DeclaredColumn(
        str(sort),
        own.required and not cells.null_count,
        labels,
        own.enum if enum is not None else "",
        default=default,
        counter=own.counter if sort.family in INTEGERS and not (sort.depth or cells.null_count) else "",
    )


def _labels(plan: Plan, name: str, cells: pa.Array, listed: tuple[str, ...] | None) -> tuple[str, ...] | None:
    """The list, and the label that stands in for rare ones if the cells have that."""
    if not listed:
        return None
    is_text = pa.types.is_string(cells.type)
    new = sorted(set(cells.unique().drop_null().to_pylist()) - set(listed)) if is_text else []
    if not is_text or len(new) > _MOST_NEW_LABELS:
        plan.lose(f"the list of labels of {name!r}, which its new cells do not keep to")
        return None
    if new:
        plan.lose(f"the exact list of labels of {name!r}, which gains {len(new)} for its rare values")
    return (*listed, *new)


def _default(sql: str, sort: SqlType, is_unchanged: bool) -> str:
    default = portable(sql) or ""
    if is_unchanged or not default:
        return default
    default = _TRUTHS.get(default, default) if sort.family == "bool" else default
    return default if not sort.depth and re.fullmatch(_DEFAULTS.get(sort.family, ""), default) else ""
