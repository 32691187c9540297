"""Stata, SPSS and SAS files, through ReadStat. It is imported only when one is read or written."""

import re
import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.columns.dtypes import unwrap
from tabunite.errors import TabUniteError
from tabunite.io import clocks
from tabunite.io.base import StoredTable
from tabunite.io.clocks import Clock, Sort
from tabunite.io.layout import Layout
from tabunite.io.limits import MAX_ROWS, check_cell_length, check_limits, check_unpacked, most_unpacked
from tabunite.io.variables import Code, Variable, value_labels
from tabunite.text.formats import TextFormat, spell_column

_LARGEST_LONG = 2_147_483_620  # above it, Stata's whole numbers mean "missing"
_STAMPS = {  # the time of writing in a file's header, and a fixed one
    rb"\d\d [A-Za-z]{3} \d{4} \d\d:\d\d": b"01 Jan 2000 00:00",
    rb"\d\d [A-Za-z]{3} \d{4}:\d\d:\d\d": b"01 Jan 0000:00:00",
    rb"\d\d[A-Z]{3}\d\d:\d\d:\d\d:\d\d": b"01JAN00:00:00:00",
}


@dataclass(frozen=True)
class Program:
    name: str
    clocks: tuple[Clock, ...]
    longest_text: int  # in bytes


STATA = Program("Stata", clocks.STATA, 2_000_000_000)
SPSS = Program("SPSS", clocks.SPSS, 32_767)
SAS = Program("SAS", clocks.SAS, 32_767)
# By extension: the program, and what ReadStat calls the format.
FILES = {
    ".dta": (STATA, "dta"),
    **dict.fromkeys((".sav", ".zsav"), (SPSS, "sav")),
    ".por": (SPSS, "por"),
    ".sas7bdat": (SAS, "sas7bdat"),
    **dict.fromkeys((".xpt", ".xport"), (SAS, "xport")),
}


def source(path: Path, encoding: str | None) -> dict[str, Callable[[], StoredTable]]:
    """User-defined missing values are read as empty. The file's own label and its notes are not kept."""
    import pyreadstat

    program, sort = FILES[path.suffix.lower()]
    options = {"disable_datetime_conversion": True} | ({} if sort == "por" else {"encoding": encoding})

    def read(**more: Any) -> tuple[pd.DataFrame, Any]:
        return getattr(pyreadstat, f"read_{sort}")(path, **options, **more)

    try:
        _check_unpacked(path, read)
        frame, meta = read()
        catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
        catalog = next((each for each in catalogs if sort == "sas7bdat" and each.is_file()), None)
        label_sets = pyreadstat.read_sas7bcat(catalog)[1].value_labels if catalog else meta.value_labels
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as error:
        advice = "it is truncated or another kind, or needs its --encoding"
        raise TabUniteError(f"{path} cannot be read as {program.name}: {advice} ({error})") from error
    check_limits(*frame.shape, path)
    columns, variables = {}, {}
    for name in meta.column_names:
        display_format, stored = meta.original_variable_types[name] or "", meta.readstat_variable_types[name]
        cells = columns[name] = _read_column(frame.pop(name), stored, display_format, program)
        if is_text := pa.types.is_string(cells.type):
            check_cell_length(pc.max(pc.binary_length(cells)).as_py() or 0, f"{path}, column {name!r},")
        label_set = meta.variable_to_label.get(name, "")
        label_set = label_set.rstrip("0123456789.") if catalog else label_set  # less the width of SEXF6.
        labels = {} if pa.types.is_temporal(cells.type) else label_sets.get(label_set, {})
        variables[name] = Variable(
            program=program.name,
            display_format="" if is_text else display_format,  # that of a text is the longest cell's length
            label=meta.column_names_to_labels[name] or "",
            measure=meta.variable_measure[name].replace("unknown", ""),
            value_labels=value_labels({k: v for k, v in labels.items() if isinstance(k, str) == is_text}),
        )
    return {"": lambda: StoredTable(path, pa.table(columns), Layout(variables=variables), "per column")}


def _check_unpacked(path: Path, read: Callable[..., tuple[pd.DataFrame, Any]]) -> None:
    meta = read(metadataonly=True)[1]
    check_limits(1, len(meta.column_names), path)
    width = sum(max(8, each) for each in meta.variable_storage_width.values())
    rows = meta.number_rows
    if (not rows or rows < 0) and FILES[path.suffix.lower()][1] == "sav":  # a header need not say
        most = min(most_unpacked(path) // width, MAX_ROWS)
        rows = len(read(usecols=meta.column_names[:1], row_limit=most + 1)[0])
    check_limits(max(rows or 1, 1), len(meta.column_names), path)
    check_unpacked((rows or 0) * width, path)
    shared = [name for name, each in meta.variable_storage_width.items() if not each]
    if shared and FILES[path.suffix.lower()][0] is STATA:
        # Any number of rows may point at one long text. ReadStat copies it for each, and pandas does not.
        try:
            texts = pd.read_stata(path, columns=shared, convert_categoricals=False, convert_dates=False)
        except (ValueError, KeyError, struct.error) as error:
            raise TabUniteError(f"{path} cannot be read as Stata: its long texts are damaged") from error
        check_unpacked(int(texts.map(len).to_numpy().sum()), path)


def _read_column(column: pd.Series, stored: str, display_format: str, program: Program) -> pa.Array:
    if stored == "string":
        return pa.array(column.mask(column == ""), pa.string(), from_pandas=True)
    numbers = column.to_numpy(float, na_value=np.nan)
    clock = next((each for each in program.clocks if each.matches(display_format)), None)
    if clock and (moments := clock.read(numbers)) is not None:
        return moments
    cells, present = pa.array(numbers, from_pandas=True), numbers[~np.isnan(numbers)]
    if len(present) and (np.abs(present) < 2**53).all() and not (present % 1).any():
        return cells.cast(pa.int64())  # SPSS and SAS have no type for whole numbers
    return cells.cast(pa.float32()) if stored == "float" else cells


def sink(frames: Iterable[pd.DataFrame], layout: Layout, path: Path, target: Path) -> None:
    """These formats state their rows and the longest text in the header, so the table is written whole."""
    _write(*_stored_columns(pd.concat(frames, ignore_index=True), layout, target), path, target)


def check_columns(frame: pd.DataFrame, layout: Layout, target: Path) -> None:
    """Refuse values and names that the format cannot hold. No row reaches the disk."""
    stored, variables = _stored_columns(frame, layout, target)
    unlabelled = {name: replace(each, value_labels={}) for name, each in variables.items()}
    with TemporaryDirectory() as folder:
        _write(pd.DataFrame(0.0, [0], stored.columns), unlabelled, Path(folder, "trial"), target)


def _write(frame: pd.DataFrame, variables: dict[str, Variable], path: Path, target: Path) -> None:
    import pyreadstat

    program, sort = FILES[target.suffix.lower()]
    options: dict[str, Any] = {
        "column_labels": {name: x.label for name, x in variables.items() if x.label},
        "variable_format": {name: x.display_format for name, x in variables.items() if x.display_format},
    }
    if program is not SAS:
        options["variable_value_labels"] = {
            name: {
                code if frame[name].dtype.kind != "i" else int(code): label
                for label, code in x.value_labels.items()
            }
            for name, x in variables.items()
            if x.value_labels
        }
    if sort == "sav":
        options["variable_measure"] = {name: x.measure for name, x in variables.items() if x.measure}
        options["compress"] = target.suffix.lower() == ".zsav"
    if sort == "dta":
        options["version"] = 14  # the first with UTF-8; later ones add nothing but room for more columns
    if sort == "xport":  # regulators and pandas take only version 5
        fits = all(len(name) <= 8 and len(x.label.encode()) <= 40 for name, x in variables.items())
        options["file_format_version"] = (
            5 if fits and max(map(_longest, (frame[x] for x in frame))) <= 200 else 8
        )

    def write(table: pd.DataFrame) -> None:
        getattr(pyreadstat, f"write_{sort}")(table, path, **options)

    try:
        write(frame)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        for name in frame.columns:  # ReadStat does not say which column it means
            try:
                write(frame[[name]].head(1))
            except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as cause:
                raise _misfit(target, name, str(cause)) from error
        raise TabUniteError(f"cannot write {target.name}: {error}; write CSV or Parquet") from error
    _remove_time_of_writing(path, sort)


def _misfit(target: Path, name: str, cause: str) -> TabUniteError:
    return TabUniteError(
        f"{target.name} cannot hold column {name!r}: {cause}; change it, or write CSV or Parquet"
    )


def _stored_columns(
    frame: pd.DataFrame, layout: Layout, target: Path
) -> tuple[pd.DataFrame, dict[str, Variable]]:
    """The table as the numbers and texts that the file will hold, and how each column is to be shown."""
    program = FILES[target.suffix.lower()][0]
    columns, variables, names = {}, {}, frame.columns.map(str)
    if program is not STATA and (twice := names.str.lower().duplicated()).any():
        raise _misfit(target, names[twice][0], f"{program.name} ignores case, and another has that name")
    for header, column in frame.items():
        variable = layout.variables.get(name := str(header), Variable())
        if variable.program != program.name or (program is SAS and variable.is_labelled):
            variable = replace(variable, display_format="")
        if variable.is_labelled and program is not SAS:  # SAS keeps value labels in a file of their own
            column, labels = variable.to_codes(column, only_whole=program is STATA)
            variable = replace(variable, value_labels=labels)
        text_format = layout.text_formats.get(name, TextFormat())
        try:
            columns[name], variables[name] = _stored_column(column, variable, text_format, program)
        except OverflowError as error:
            raise _misfit(target, name, str(error)) from error
    return pd.DataFrame(columns), variables


def _stored_column(
    column: pd.Series, variable: Variable, text_format: TextFormat, program: Program
) -> tuple[pd.Series, Variable]:
    plain, original = unwrap(column, parse_text=False)
    labels: dict[str, Code]
    if original.element == "decimal":
        plain = plain.astype(float)
    if plain.dtype.kind == "O" or original.zone is not None:
        text = spell_column(column, text_format).fill_null("").to_pandas()
        if _longest(text) > program.longest_text:
            raise OverflowError(f"a text is longer than {program.longest_text:,} bytes")
        labels = {label: code for label, code in variable.value_labels.items() if isinstance(code, str)}
        return text, replace(variable, display_format="", value_labels={} if program is STATA else labels)
    if plain.dtype.kind in "Mm":
        return _stored_times(plain, variable, program)
    numbers = pd.Series(plain.to_numpy(float, na_value=np.nan))
    is_whole, largest = not (numbers.dropna() % 1).any(), numbers.abs().max()
    if largest == np.inf or (
        largest >= 2**53 and (plain.dtype.kind in "iu" or original.element == "integer")
    ):
        raise OverflowError("its numbers are too large to be stored exactly")
    if program is not STATA:
        shown = "F16.0" if program is SPSS and plain.dtype.kind != "f" else ""
        return numbers, replace(variable, display_format=variable.display_format or shown)
    if is_whole and largest <= _LARGEST_LONG and (plain.dtype.kind != "f" or variable.value_labels):
        labels = {label: code for label, code in variable.value_labels.items() if not float(code) % 1}
        return numbers.astype("Int32"), replace(variable, value_labels=labels)
    return numbers, replace(variable, value_labels={})  # ReadStat labels only Stata's whole types


def _stored_times(plain: pd.Series, variable: Variable, program: Program) -> tuple[pd.Series, Variable]:
    present = plain.dropna()
    if plain.dtype.kind == "M" and len(present) and (present.dt.normalize() == "1970-01-01").all():
        plain = plain - plain.dt.normalize()  # times of day
    sort: Sort = (
        "time"
        if plain.dtype.kind == "m"
        else "date"
        if present.equals(present.dt.normalize())
        else "datetime"
    )
    if sort == "time" and program is STATA and (plain.dt.days.dropna() != 0).any():
        raise OverflowError("Stata has no type for spans of a day or more")
    fitting = [each for each in program.clocks if (each.sort == "time") == (sort == "time")]
    clock = next((each for each in fitting if each.matches(variable.display_format)), None)
    if clock is None:
        clock = next(each for each in fitting if each.sort == sort)
        variable = replace(variable, display_format=clock.usual_format)
    return pd.Series(clock.write(plain)), replace(variable, value_labels={})


def _longest(column: pd.Series) -> int:
    return (
        (pc.max(pc.binary_length(pa.array(column, pa.string()))).as_py() or 0)
        if column.dtype == object
        else 0
    )


def _remove_time_of_writing(path: Path, sort: str) -> None:
    """So that the same table gives the same bytes."""
    with path.open("rb+") as file:
        head = file.read({"dta": 160, "sav": 109}.get(sort, 560))
        if sort == "sas7bdat":  # two floats: when it was made and changed, in seconds since 1960
            head = head[:168] + np.full(2, 1_262_304_000.0).tobytes()
        for pattern, fixed in _STAMPS.items():
            head = re.sub(pattern, fixed, head)
        file.seek(0)
        file.write(head)
