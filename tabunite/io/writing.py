"""Writing a table in the spelling that it was read in, and refusing early what cannot be written."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile

import pandas as pd

from tabunite.errors import TabUniteError
from tabunite.files import atomic_path
from tabunite.io import csv, excel, statistical
from tabunite.io.base import Sink, StoredTable
from tabunite.io.formats import format_of, sink_of
from tabunite.io.layout import Layout
from tabunite.io.limits import check_sheet_rows
from tabunite.io.locations import AnyLocation, Location, dialect_of, file_of, locate
from tabunite.io.sql.opening import is_same
from tabunite.text.formats import TextFormat, is_missing_word, spell_column


def write_table(
    frame: pd.DataFrame | Iterable[pd.DataFrame],
    path: AnyLocation,
    source: str | PathLike[str] | None = None,
    replace: bool = False,
) -> list[str]:
    """Write a table, or its batches, in the extension's format. The file appears only when whole.

    If the rows are real, name the file that they came from as `source`: the new one is no more readable.
    A database gets the table as from `write_tables`, which also says what `replace` and the result are.
    """
    if isinstance(frame, Mapping):
        raise TabUniteError("expected one table, not a dict of them: use write_tables")
    path, batches = locate(path), iter([frame] if isinstance(frame, pd.DataFrame) else frame)
    if dialect_of(path):
        from tabunite.io.destinations import write_tables

        every = list(batches)
        whole = Layout.of(every[0]).attach(pd.concat(every, ignore_index=True))
        return write_tables(only_table(whole, path), path, replace=replace, source=source)
    assert isinstance(path, Path)
    sink, first = check_writable(path), next(batches)
    with atomic_path(path, Path(source) if source else None) as partial:
        sink(chain([first], batches), Layout.of(first), partial, path)
    return []


def only_table(frame: pd.DataFrame, database: Location) -> dict[str, pd.DataFrame]:
    """By the name that it had in a database, or else by that of the new file."""
    declared, file = Layout.of(frame).declared, file_of(database)
    return {declared.table if declared else file.stem if file else "synthetic": frame}


def check_writable(path: Path, rows: int | None = None, like: pd.DataFrame | None = None) -> Sink:
    """The sink for `path`, if its format can be written and holds so many rows with the columns of `like`."""
    sink = sink_of(path)
    if sink is excel.sink:
        check_sheet_rows(rows or 0)
    if like is not None and sink is statistical.sink:
        statistical.check_columns(like, Layout.of(like), path)
    return sink


def check_outputs(inputs: Sequence[Location | None], outputs: Sequence[Path | str | None]) -> None:
    """Each output must be a file in a folder that exists, and neither an input nor another output."""
    files = [file for each in filter(None, inputs) if (file := file_of(each))]
    files += [
        path
        for each in files
        if each.is_dir()
        for path in each.iterdir()
        if format_of(path) or dialect_of(path)
    ]
    taken = dict.fromkeys(files, "input")
    for path in map(Path, filter(None, outputs)):
        for other, role in taken.items():
            if is_same(path, other):
                raise TabUniteError(f"{path} would replace the {role} {other}: choose another name")
        if path.is_dir() or not path.parent.is_dir():
            cause = "it is a folder" if path.is_dir() else "no such folder"
            raise TabUniteError(f"cannot write {path}: {cause}; name a file in a folder that exists")
        check_permission(path)
        taken[path] = "output"


def check_permission(path: Path) -> None:
    if path.exists():
        if not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
            raise TabUniteError(f"cannot write {path}: it is read-only")
        return
    try:
        TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise TabUniteError(
            f"cannot write {path}: its folder takes no new file ({error.strerror})"
        ) from error


def write_filled(
    table: StoredTable, before: pd.DataFrame, after: pd.DataFrame, usual: Layout, path: Path
) -> None:
    """Write `after`, with the file's own text in every cell that parsing it would alter.

    That is any stray word among numbers, and in delimited text every cell that was not empty `before`.
    A column that was all empty shows no spelling of its own, and takes the `usual` one.
    """
    layout, after, sink = Layout.of(before), after.copy(), check_writable(path)
    if layout.variables:  # a filled cell may hold a label that this file had no use for
        known = {name: x.with_labels_of(usual.variables.get(name, x)) for name, x in layout.variables.items()}
        dataclasses.replace(layout, variables=known).attach(after)
    for name in before if table.types != "per column" else ():
        cells = table.cells[name].combine_chunks()
        was_empty, written = before[name].isna() & is_missing_word(cells), cells.to_pandas()
        strays = before[name].isna() & ~was_empty
        if sink is csv.sink or (strays.any() and sink is not excel.sink):  # only a sheet mixes types
            text_format = (usual if was_empty.all() else layout).text_formats.get(str(name), TextFormat())
            spelled = spell_column(after[name], text_format).to_pandas()
            after[name] = written.mask(was_empty & after[name].notna(), spelled)
        elif strays.any():
            after[name] = after[name].astype(object).mask(strays, written)
    write_table(after, path, table.path)
