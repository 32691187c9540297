"""How a column is stored. Every dtype is taken to one of a few plain ones, and given back at the end."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.errors import TabUniteError
from tabunite.text.dates import AmbiguousDatesError
from tabunite.text.formats import TextFormat, parse_column, spell_column

_EPOCH = pd.Timestamp("1970-01-01")
_MOST_CODES_AS_TEXT = 25  # numbers held as text are codes up to this many, and quantities beyond


@dataclass(frozen=True)
class OriginalDtype:
    dtype: str  # of the values, also when they are the categories of a categorical
    element: str = ""  # what an object column holds, as pandas infers it
    categorical: bool = False
    ordered: bool = False
    zone: str | int | None = None  # a name, or minutes east of UTC
    scale: int = 0  # of decimals
    arrow: str = ""  # an Arrow-backed column's type, serialised
    text_format: TextFormat | None = None  # of numbers or dates that are held as text

    def localize(self, moments: pd.Series, wall_clock: bool = False) -> pd.Series:
        if self.zone is None:
            return moments
        zone = timezone(timedelta(minutes=self.zone)) if isinstance(self.zone, int) else self.zone
        if wall_clock:
            return moments.dt.tz_localize(
                zone, ambiguous=np.ones(len(moments), bool), nonexistent="shift_forward"
            )
        return moments.dt.tz_localize("UTC").dt.tz_convert(zone)

    def restore(self, plain: pd.Series) -> pd.Series:
        """The inverse of `unwrap`, short of making the column categorical."""
        if self.text_format:
            text = spell_column(plain, self.text_format).to_pandas()
            plain = text.fillna(self.text_format.missing) if self.text_format.missing else text
        elif self.element == "date":
            plain = plain.dt.date
        elif self.element == "time":
            plain = plain.dt.time
        elif self.element == "decimal":
            plain = plain.map(lambda number: Decimal(f"{number:.{self.scale}f}"), na_action="ignore")
        elif self.element == "bytes":
            plain = plain.str.encode("latin-1")
        if self.arrow:
            arrow_type = pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(self.arrow)))[0].type
            return pd.Series(
                pd.arrays.ArrowExtensionArray(pa.array(plain, from_pandas=True).cast(arrow_type))
            )
        if self.dtype == "object":
            return plain.astype(object).where(plain.notna(), None)
        if plain.dtype.kind in "Mm":
            unit = re.findall(r"\[([\w-]+)", self.dtype)[0]
            return plain.dt.to_period(unit) if self.dtype.startswith("period") else plain.dt.as_unit(unit)
        target = pd.api.types.pandas_dtype(self.dtype)
        if target.kind in "iu" and plain.notna().any() and plain.max() > np.iinfo(self.dtype.lower()).max:
            return plain  # more fresh ids than the input's type can number
        return (
            plain
            if isinstance(target, np.dtype) and target.kind in "iub" and plain.hasnans
            else plain.astype(target)
        )


def unwrap(column: pd.Series, parse_text: bool | None = None) -> tuple[pd.Series, OriginalDtype]:
    """The column as Int64, UInt64, float64, boolean, datetime64, timedelta64 or object.

    Text that spells dates or many different numbers is parsed; `parse_text` forces or forbids that.
    """
    name, column = column.name, column.reset_index(drop=True)
    if isinstance(column.dtype, pd.CategoricalDtype):
        values, original = unwrap(column.cat.categories.to_series(name=name), parse_text or False)
        plain = pd.Series(values.array.take(column.cat.codes.to_numpy(), allow_fill=True), dtype=values.dtype)
        return plain, replace(original, categorical=True, ordered=bool(column.cat.ordered))
    if isinstance(column.dtype, pd.ArrowDtype):
        plain, original = unwrap(
            pa.array(column).to_pandas(integer_object_nulls=True).rename(name), parse_text
        )
        return plain, replace(
            original, arrow=pa.schema([("", column.dtype.pyarrow_dtype)]).serialize().hex().decode()
        )
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(np.asarray(column))
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp(), OriginalDtype(str(column.dtype))
    if isinstance(column.dtype, pd.IntervalDtype) or column.dtype.kind == "c":
        column, parse_text = column.astype(str).where(column.notna()), parse_text or False
    is_text = isinstance(column.dtype, pd.StringDtype)
    original = OriginalDtype(f"string[{column.dtype.storage}]" if is_text else str(column.dtype))  # type: ignore[union-attr]
    if column.dtype.kind == "O":
        column, original = _unwrap_objects(column.astype(object), original, str(name), parse_text)
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        offset = column.dtype.tz.utcoffset(None)
        named = str(column.dtype.tz).removeprefix("tzfile('/usr/share/zoneinfo/").removesuffix("')")
        original = replace(
            original, zone=named if offset is None or named == "UTC" else offset // timedelta(minutes=1)
        )
    if column.dtype.kind == "f" and column.dtype.itemsize < 8:  # type: ignore[union-attr]
        # Through its shortest text, so that the float32 nearest to 0.1 is read as 0.1.
        text = pa.array(column.astype("float32"), from_pandas=True).cast(pa.string())
        return text.cast(pa.float64()).to_pandas(), original
    plain_dtype = {"i": "Int64", "u": "UInt64", "f": "float64", "b": "boolean"}.get(column.dtype.kind)
    return (column.astype(pd.api.types.pandas_dtype(plain_dtype)) if plain_dtype else column), original


def _unwrap_objects(
    column: pd.Series, original: OriginalDtype, name: str, parse_text: bool | None
) -> tuple[pd.Series, OriginalDtype]:
    present = column.dropna()
    element = pd.api.types.infer_dtype(present)
    original = replace(original, element=element)
    column = column.where(column.notna(), None)
    match element:
        case "boolean":
            return column.astype("boolean"), original
        case "integer" if present.min() >= -(2**63) and present.max() < 2**63:
            return column.astype("Int64"), original
        case "floating" | "mixed-integer-float":
            return column.astype("float64"), original
        case "decimal":
            scale = max(-each.as_tuple().exponent for each in present.unique() if each.is_finite())
            return column.astype("float64"), replace(original, scale=max(scale, 0))
        case "date" | "datetime" | "datetime64":
            if getattr(present.iloc[0], "tzinfo", None):
                return pd.to_datetime(column, utc=True), original
            return pd.Series(column.to_numpy().astype("datetime64[us]")), original
        case "time":
            return _EPOCH + pd.to_timedelta(column.map(str, na_action="ignore")), original
        case "timedelta":
            return pd.to_timedelta(column), original
        case "bytes":
            return column.str.decode("latin-1"), original
        case "string" if parse_text is not False:
            return _parse_text(column, original, name, parse_text)
        case "string" | "empty":
            return column, original
    if any(issubclass(each, list | dict | set | np.ndarray) for each in set(map(type, present))):
        raise TabUniteError(f"column {name!r} holds lists or records: flatten it or leave it out")
    text = column.map(str, na_action="ignore")
    parsed, parsed_original = _parse_text(text, original, name, parse_text)
    return (
        (parsed, parsed_original)
        if parsed_original.text_format and parse_text is not False
        else (text, original)
    )


def _parse_text(
    column: pd.Series, original: OriginalDtype, name: str, forced: bool | None
) -> tuple[pd.Series, OriginalDtype]:
    if not forced and not column.dropna().head(200).str.contains(r"\d").any():
        return column, original
    cells = pa.array(column, pa.string(), from_pandas=True)
    try:
        parsed, text_format = parse_column(cells, "date" if forced else name)
    except AmbiguousDatesError as error:
        if forced:
            raise TabUniteError(f"column {name!r}: {error}; convert it with pandas.to_datetime") from error
        return column, original
    if forced and parsed.dtype.kind == "O":  # declared a number despite its leading zeros
        parsed, text_format = parse_column(
            pa.array(column.str.replace(r"^0+(?=\d)", "", regex=True), pa.string())
        )
    if text_format.date or (text_format.number and (forced or parsed.nunique() > _MOST_CODES_AS_TEXT)):
        return parsed, replace(original, text_format=text_format)
    return column, original
