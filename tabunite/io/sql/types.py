"""SQL's types: how each database spells them, and whether a column's cells fit one."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.columns.arrow_types import MISFITS, family

_DIALECTS = ("sqlite", "postgresql", "duckdb")
# Each family's name in those three, and then its other names.
_NAMES = {
    "int16": "SMALLINT, SMALLINT, SMALLINT, INT2, TINYINT, UTINYINT, YEAR",
    "int32": "INTEGER, INTEGER, INTEGER, INT, INT4, MEDIUMINT, USMALLINT",
    "int64": "INTEGER, BIGINT, BIGINT, INT8, UINTEGER, UNSIGNED BIG INT",
    "decimal": "NUMERIC, NUMERIC, DECIMAL, NUMBER, UBIGINT, HUGEINT",
    "float": "REAL, DOUBLE PRECISION, DOUBLE, FLOAT, FLOAT4, FLOAT8",
    "bool": "BOOLEAN, BOOLEAN, BOOLEAN, BOOL",
    "text": "TEXT, TEXT, VARCHAR, CLOB, STRING, NTEXT, TINYTEXT, MEDIUMTEXT, LONGTEXT, ENUM",
    "varchar": "VARCHAR, VARCHAR, VARCHAR, NVARCHAR, CHARACTER VARYING, VARCHAR2, CHAR, NCHAR, CHARACTER",
    "date": "DATE, DATE, DATE",
    "time": "TIME, TIME, TIME",
    "timestamp": "DATETIME, TIMESTAMP, TIMESTAMP, DATETIME2, TIMESTAMP_S, TIMESTAMP_MS, TIMESTAMP_NS",
    "zoned": "TIMESTAMPTZ, TIMESTAMPTZ, TIMESTAMPTZ",
    "duration": "INTERVAL, INTERVAL, INTERVAL",
    "uuid": "UUID, UUID, UUID",
    "json": "JSON, JSONB, JSON",
    "binary": "BLOB, BYTEA, BLOB, BINARY, VARBINARY, TINYBLOB, MEDIUMBLOB, LONGBLOB",
}
_FAMILIES = {name: sort for sort, names in _NAMES.items() for name in names.split(", ")}
INTEGERS = ("int16", "int32", "int64")
TEXTS = ("text", "varchar")
_SPELLING = re.compile(
    r"([A-Z][A-Z0-9_ ]*?) ?(?:\((\d{1,9})(?:, ?(\d{1,4}))?\))?( WITH(?:OUT)? TIME ZONE)?((?:\[\])*)"
)
_NARROW = {"TINYINT": pa.int8(), "UTINYINT": pa.uint8(), "USMALLINT": pa.uint16(), "UINTEGER": pa.uint32()}
_UUID = r"^[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}$"
_FLOAT_DIGITS = 15


@dataclass(frozen=True)
class SqlType:
    name: str
    sizes: tuple[int, ...] = ()  # a length, or a precision and a scale
    depth: int = 0  # of an array

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """None unless it is a known name or one word, so that the result can say nothing but a type."""
        if not (match := _SPELLING.fullmatch(" ".join(text.upper().split()))):
            return None
        name = match[1] + "TZ" * (match[4] == " WITH TIME ZONE")
        sizes = tuple(int(each) for each in match.group(2, 3) if each)
        return cls(name, sizes, len(match[5]) // 2) if name in _FAMILIES or " " not in name else None

    @classmethod
    def named(cls, sort: str, dialect: str, sizes: tuple[int, ...] = ()) -> Self:
        return cls(_NAMES[sort].split(", ")[_DIALECTS.index(dialect)], sizes)

    @property
    def family(self) -> str:
        """`other` for a type that only its own database knows. Such cells are read as text."""
        return _FAMILIES.get(self.name, "other")

    @property
    def length(self) -> int | None:
        return self.sizes[0] if self.sizes and self.family in TEXTS and not self.depth else None

    def __str__(self) -> str:
        return self.name + (f"({','.join(map(str, self.sizes))})" if self.sizes else "") + "[]" * self.depth

    def translated(self, source: str, target: str) -> "SqlType | None":
        """The nearest type of another database, or None if the cells have to say."""
        if source == target:
            return self
        sort = "int64" if source == "sqlite" and self.family in INTEGERS else self.family
        if self.depth and target == "sqlite":
            return SqlType.named("json", target)
        if sort == "other" or (sort == "decimal" and not self.sizes):
            return None
        sizes = self.sizes if sort in ("decimal", "varchar") else ()
        if sort == "decimal" and target == "duckdb" and sizes[0] > 38:
            return None
        return replace(SqlType.named(sort, target, sizes), depth=self.depth)


def type_of(cells: pa.Array, dialect: str) -> SqlType:
    """A type that holds these cells."""
    sort = cells.type
    if pa.types.is_list(sort) and dialect != "sqlite" and not pa.types.is_nested(sort.value_type):
        return replace(type_of(cells.flatten(), dialect), depth=1)
    if pa.types.is_nested(sort):
        return SqlType.named("json", dialect)
    choices: dict[str, list[tuple[str, tuple[int, ...]]]] = {
        "int": [("int64", ()), ("decimal", (20, 0))],
        "decimal": [("decimal", (sort.precision, sort.scale))] if pa.types.is_decimal(sort) else [],
        "double": [("float", ())],
        "timestamp": [("zoned", ())] if getattr(sort, "tz", None) else [("date", ()), ("timestamp", ())],
    }
    candidates = choices.get(name := family(sort).removeprefix("u"), [(name, ())])
    types = (SqlType.named(each, dialect, sizes) for each, sizes in candidates if each in _NAMES)
    return next((x for x in types if conform(cells, x, dialect) is not None), SqlType.named("text", dialect))


def conform(cells: pa.Array, sort: SqlType, dialect: str) -> pa.Array | None:
    """The cells as values of this type, or None if any of them would be refused or changed."""
    with suppress(*MISFITS):
        if cells.null_count == len(cells):
            return pa.nulls(len(cells), pa.string())
        if not sort.depth:
            return _conform(cells, sort, dialect)
        if pa.types.is_list(cells.type):
            # PostgreSQL's arrays have any depth, whatever is declared.
            depth = sort.depth - (dialect != "postgresql" or not pa.types.is_list(cells.type.value_type))
            items = conform(cells.values, replace(sort, depth=depth), dialect)
            if items is not None:
                return pa.ListArray.from_arrays(cells.offsets, items, mask=cells.is_null())
    return None


def _conform(cells: pa.Array, sort: SqlType, dialect: str) -> pa.Array | None:
    have, wanted = family(cells.type).removeprefix("u"), sort.family
    is_number = have in ("int", "decimal", "float", "double")
    if wanted in INTEGERS and (is_number or have == "bool"):
        exact = _NARROW.get(sort.name, wanted) if dialect == "duckdb" else wanted
        return cells.cast(pa.int64()).cast("int64" if dialect == "sqlite" else exact)
    if wanted == "decimal" and is_number:
        return _as_decimals(cells, sort, dialect)
    if wanted == "float" and is_number:
        return cells.cast(pa.float64())
    if wanted == "bool" and (
        have == "bool" or (is_number and set(cells.unique().to_pylist()) <= {0, 1, None})
    ):
        return cells.cast(pa.bool_())
    if wanted == "date" and have in ("date", "timestamp"):
        return days if (days := cells.cast(pa.date32())).cast(cells.type).equals(cells) else None
    if wanted in ("timestamp", "zoned") and have in ("date", "timestamp"):
        is_zoned = bool(getattr(cells.type, "tz", None))
        moments = pa.timestamp("us", "UTC" if is_zoned else None)
        return cells.cast(moments, safe=False) if is_zoned == (wanted == "zoned") else None
    if wanted == have and have in ("time", "duration", "binary"):
        return cells.cast(
            {"time": pa.time64("us"), "duration": pa.duration("us")}.get(have, cells.type), safe=False
        )
    if wanted == "uuid" and have == "string":
        return cells if pc.all(pc.match_substring_regex(cells, _UUID)).as_py() else None
    if wanted == "json":
        return pa.array([None if each is None else _as_json(each) for each in cells.to_pylist()], pa.string())
    if wanted in (*TEXTS, "other") and have != "binary" and not pa.types.is_nested(cells.type):
        text = cells.cast(pa.string())
        is_bounded = sort.length is not None and dialect == "postgresql"  # the others only note a length
        return None if is_bounded and pc.max(pc.utf8_length(text)).as_py() > sort.length else text
    return None


def _as_decimals(cells: pa.Array, sort: SqlType, dialect: str) -> pa.Array | None:
    sizes = sort.sizes or {"HUGEINT": (38,), "UBIGINT": (19,)}.get(sort.name, ())
    if sizes and dialect != "sqlite":
        precision, scale = (*sizes, 0)[:2]
        if precision > 38 and dialect == "duckdb":
            return None
        if pa.types.is_floating(cells.type):
            floats = cells.drop_null().to_numpy()
            if not np.allclose(floats, floats.round(scale), rtol=1e-12, atol=0):
                return None
        return cells.cast(pa.decimal256(76, scale)).cast(decimal_type(precision, scale))
    if dialect == "sqlite" and pa.types.is_integer(cells.type):
        return cells.cast(pa.int64())
    if dialect == "sqlite" and pa.types.is_decimal(cells.type):  # which it would keep as floats
        digits = pc.utf8_trim(pc.replace_substring_regex(cells.cast(pa.string()), r"[-.]|E.*", ""), "0")
        return cells if pc.max(pc.utf8_length(digits)).as_py() <= _FLOAT_DIGITS else None
    return cells


def decimal_type(precision: int, scale: int) -> pa.DataType:
    return pa.decimal128(precision, scale) if precision <= 38 else pa.decimal256(min(precision, 76), scale)


def _as_json(value: object) -> str:
    """Text that is not JSON, such as a made-up sentence, becomes a JSON string."""
    if isinstance(value, str):
        with suppress(ValueError):
            json.loads(value, parse_constant=int)  # `int` refuses NaN and Infinity
            return value
    return json.dumps(value, ensure_ascii=False, default=str)
