"""How a column is stored. Every dtype is taken to one of a few plain ones, and given back at the end."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta, timezone
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.columns.arrow_types import MISFITS, as_type, plain_cells, read_arrow_type, spell_arrow_type
from tabunite.columns.long_numbers import are_amounts, to_decimal
from tabunite.errors import TabUniteError
from tabunite.privacy.statistics import Statistics
from tabunite.text.dates import AmbiguousDatesError
from tabunite.text.formats import TextFormat, parse_column, spell_column

_EPOCH = pd.Timestamp("1970-01-01")
_MOST_CODES_AS_TEXT = 25  # numbers held as text are codes up to this many, and quantities beyond
_ENDS = {  # of what each unit, and Python, can hold; a float of seconds rounds past them
    "ns": ("1677-09-21T00:12:43.145225", "2262-04-11T23:47:16.854775"),
    "us": ("0001-01-01T00:00:00", "9999-12-31T23:59:59.999999"),
}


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
    exact: tuple[tuple[float, str], ...] = ()  # common numbers that a float cannot hold, each with its float

    def with_exact(self, cells: pd.Series, plain: pd.Series, statistics: Statistics) -> Self:
        """`cells` are the column as it came, and `plain` is what `unwrap` made of them."""
        number_format = self.text_format and self.text_format.number
        is_long = self.element in ("decimal", "integer") or (number_format and number_format.is_too_long)
        if plain.dtype.kind != "f" or not is_long:
            return self
        text = pd.Series(cells.to_numpy(object)).map(str).where(plain.notna())
        common = statistics.counts(text).sort_values(kind="stable").index
        texts = dict(zip(plain.groupby(text).first()[common], common, strict=True))  # the commonest wins
        shortest = self.restore(pd.Series(list(texts), dtype=float)).map(str)
        pairs = zip(texts.items(), shortest, strict=True)
        return replace(self, exact=tuple(pair for pair, short in pairs if pair[1] != short))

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
        exact = plain.map(dict(self.exact)).astype(object) if self.exact else None
        if plain.dtype.kind == "M" and plain.dt.unit == "us":
            plain = _within(plain, _ENDS["ns" if "[ns" in self.dtype and not self.element else "us"])
        if self.text_format:
            text = spell_column(plain, self.text_format).to_pandas()
            text = text if exact is None else exact.where(exact.notna(), text)
            plain = text.fillna(self.text_format.missing) if self.text_format.missing else text
        elif self.element == "date":
            plain = plain.dt.date
        elif self.element == "time":
            plain = plain.dt.time
        elif self.element == "decimal" or (self.element == "integer" and plain.dtype.kind in "fO"):
            numbers = plain.astype(object) if exact is None else exact.where(exact.notna(), plain)
            codes, distinct = pd.factorize(numbers)
            made: list[object] = [to_decimal(each, self.scale) for each in distinct]
            made = [each if self.element == "decimal" or each is None else int(str(each)) for each in made]
            plain = pd.Series(np.array([*made, None], object)[codes], plain.index)
        elif self.dtype.startswith("interval"):
            return _intervals(plain, pd.IntervalDtype(self.dtype))
        elif self.element == "bytes":
            plain = plain.str.encode("latin-1")
        if self.arrow:
            cells = pa.chunked_array([pa.array(plain, from_pandas=True)])
            with suppress(*MISFITS):  # fresh ids may outgrow it
                cells = as_type(cells, read_arrow_type(self.arrow))
            return pd.Series(pd.arrays.ArrowExtensionArray(cells))
        if self.dtype == "object":
            return plain.astype(object).where(plain.notna(), None)
        if plain.dtype.kind in "Mm":
            unit = re.findall(r"\[([\w-]+)", self.dtype)[0]
            return plain.dt.to_period(unit) if self.dtype.startswith("period") else plain.dt.as_unit(unit)
        if self.dtype.startswith("str["):  # text whose empty cells are NaN
            return plain.astype(pd.StringDtype("pyarrow" if "pyarrow" in self.dtype else "python", np.nan))
        target = pd.api.types.pandas_dtype(self.dtype)
        if target.kind in "iu" and plain.notna().any() and plain.max() > np.iinfo(self.dtype.lower()).max:
            return plain  # more fresh ids than the input's type can number
        return (
            plain
            if isinstance(target, np.dtype) and target.kind in "iub" and plain.hasnans
            else plain.astype(target)
        )


def _within(moments: pd.Series, ends: tuple[str, str]) -> pd.Series:
    clipped = pd.Series(moments.to_numpy("M8[us]").clip(*np.array(ends, "M8[us]")), moments.index)
    return clipped.dt.tz_localize("UTC").dt.tz_convert(moments.dt.tz) if moments.dt.tz else clipped


def _is_in_calendar(moments: pd.Series) -> bool:
    days, (first, last) = (
        moments.dropna().to_numpy(f"M8[{moments.dt.unit}]").astype("M8[D]"),
        np.array(_ENDS["us"], "M8[D]"),
    )
    return bool(((days >= first) & (days <= last)).all())


def _intervals(text: pd.Series, dtype: Any) -> pd.Series:
    ends = text.astype("string").str.extract(r"^[(\[](.+), (.+)[)\]]$").astype(object)
    sort = float if dtype.subtype.kind in "iu" and ends[0].hasnans else dtype.subtype
    left, right = (ends[at].where(ends[at].notna(), None).astype(sort) for at in (0, 1))
    return pd.Series(pd.arrays.IntervalArray.from_arrays(left, right, dtype.closed))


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
        return _unwrap_arrow(pa.chunked_array(pa.array(column)), name, parse_text)
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(np.asarray(column))
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp(), OriginalDtype(str(column.dtype))
    if column.dtype.kind == "c":
        raise TabUniteError(f"column {name!r} holds complex numbers: split it into its two parts")
    if isinstance(column.dtype, pd.IntervalDtype):
        if parse_text is None and column.nunique() > column.count() / 2:
            raise TabUniteError(f"column {name!r} holds intervals that seldom repeat: split it into its ends")
        return column.astype(str).where(column.notna(), None), OriginalDtype(str(column.dtype))
    if column.dtype.kind == "M" and not _is_in_calendar(column):
        raise TabUniteError(f"column {name!r} has a date outside the years 1 to 9999: empty or replace it")
    storage = f"[{column.dtype.storage}]" if isinstance(column.dtype, pd.StringDtype) else ""
    original = OriginalDtype(f"{column.dtype}{storage}")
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


def _unwrap_arrow(
    cells: pa.ChunkedArray, name: object, parse_text: bool | None
) -> tuple[pd.Series, OriginalDtype]:
    arrow, cells = spell_arrow_type(cells.type), plain_cells(cells, name)
    if pa.types.is_dictionary(cells.type):
        cells, parse_text = cells.cast(cells.type.value_type), parse_text or False
    if cells.type == pa.time64("ns"):  # Python's times end at microseconds
        cells = cells.cast(pa.time64("us"), safe=False)
    try:
        column = cells.to_pandas(integer_object_nulls=True)
    except MISFITS:
        raise TabUniteError(f"column {name!r} holds a value that Python has no type for") from None
    plain, original = unwrap(column.rename(name), parse_text)
    return plain, replace(original, arrow=arrow)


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
        case "integer":
            return _unwrap_whole(column, name, parse_text), original
        case "floating" | "mixed-integer-float":
            return column.astype("float64"), original
        case "decimal":
            distinct = present.unique()
            scale = max([0, *(-each.as_tuple().exponent for each in distinct if each.is_finite())])
            original = replace(original, scale=scale)
            if scale == 0 and all(each.is_finite() for each in distinct):
                whole = np.array([None if each is None else int(each) for each in column], object)
                return _unwrap_whole(pd.Series(whole), name, parse_text), original
            return column.astype("float64"), original
        case "date" | "datetime" | "datetime64":
            if getattr(present.iloc[0], "tzinfo", None):
                return pd.to_datetime(column, utc=True), original
            return pd.Series(column.to_numpy().astype("datetime64[us]")), original
        case "time":
            if any(each.tzinfo for each in present.unique()):
                raise TabUniteError(f"column {name!r} holds times of day with a zone: drop the zone")
            return _EPOCH + pd.to_timedelta(column.map(str, na_action="ignore")), original
        case "timedelta":
            return pd.to_timedelta(column), original
        case "bytes":
            return column.str.decode("latin-1"), original
        case "string" if parse_text is not False:
            return _parse_text(column, original, name, parse_text)
        case "string" | "empty":
            return column, original
    if parse_text is not False and holds_containers(present):
        raise TabUniteError(f"column {name!r} holds lists or records: flatten it or leave it out")
    text = column.map(str, na_action="ignore")
    parsed, parsed_original = _parse_text(text, original, name, parse_text)
    return (
        (parsed, parsed_original)
        if parsed_original.text_format and parse_text is not False
        else (text, original)
    )


def holds_containers(cells: pd.Series) -> bool:
    return any(issubclass(each, list | dict | set | np.ndarray) for each in set(map(type, cells)))


def _unwrap_whole(column: pd.Series, name: str, as_numbers: bool | None) -> pd.Series:
    """Past 64 bits, amounts become floats and codes become text."""
    present = column.dropna()
    for dtype, limits in ((pd.Int64Dtype(), np.iinfo(np.int64)), (pd.UInt64Dtype(), np.iinfo(np.uint64))):
        if limits.min <= present.min() and present.max() <= limits.max:
            return pd.Series(
                pd.arrays.IntegerArray(
                    np.where(column.isna(), 0, column).astype(dtype.type), column.isna().to_numpy()
                )
            )
    is_amount = are_amounts(name, present) if as_numbers is None else as_numbers
    return column.astype("float64") if is_amount else column.map(str, na_action="ignore")


def _parse_text(
    column: pd.Series, original: OriginalDtype, name: str, forced: bool | None
) -> tuple[pd.Series, OriginalDtype]:
    if not forced and not column.dropna().head(200).str.contains(r"\d").any():
        return column, original
    cells = pa.array(column, pa.string(), from_pandas=True)
    try:
        parsed, text_format = parse_column(cells, "date" if forced else name, insist=bool(forced))
    except AmbiguousDatesError as error:
        if forced:
            raise TabUniteError(f"column {name!r}: {error}; convert it with pandas.to_datetime") from error
        return column, original
    if forced and parsed.dtype.kind == "O":  # declared a number despite its leading zeros
        parsed, text_format = parse_column(
            pa.array(column.str.replace(r"^0+(?=\d)", "", regex=True), pa.string()), insist=True
        )
    is_too_long = text_format.number and text_format.number.is_too_long
    if is_too_long and not forced and not are_amounts(name, column[parsed.notna()]):
        return column, original
    if text_format.date or (text_format.number and (forced or parsed.nunique() > _MOST_CODES_AS_TEXT)):
        return parsed, replace(original, text_format=text_format)
    return column, original
