"""Whether a command's input is one table or many."""

from argparse import Namespace
from pathlib import Path

import pandas as pd

from tabunite.cli.telling import say
from tabunite.errors import TabUniteError
from tabunite.io.destinations import holds_only_many
from tabunite.io.locations import Location
from tabunite.io.tables import check_destination, holds_many, read_tables
from tabunite.models.registry import PRIVATE_MODEL
from tabunite.schema.keys.finding import find_keys
from tabunite.settings import Settings


def many_tables(
    arguments: Namespace, settings: Settings, output: Location | None = None
) -> dict[str, pd.DataFrame] | None:
    """The input's tables, or None if it is to be read as one. `output` is where tables will be written."""
    source = arguments.input
    # A private fit refuses many tables by itself, and nothing else may open its input.
    if settings.epsilon or settings.model == PRIVATE_MODEL or not holds_many(source, settings, output):
        return None
    is_workbook = isinstance(source, Path) and not holds_only_many(source)
    if is_workbook and len(settings.tables) < 2 and not (output and holds_only_many(output)):
        return _related_sheets(source, settings)
    if output:
        check_destination(output, None, [source, arguments.config], settings.replace)
    return read_tables(source, settings)


def _related_sheets(path: Path, settings: Settings) -> dict[str, pd.DataFrame] | None:
    """A workbook's fullest sheet is its table, unless keys tie it to sheets that are more than code lists."""
    try:
        graph = find_keys(frames := read_tables(path, settings), settings)
    except TabUniteError as error:
        say(f"{path} is read as one table, since its sheets cannot be read as related ones: {error}")
        return None
    parents = (
        each.table for name, keys in graph.tables.items() for each in keys.references if each.table != name
    )
    return frames if any(not graph.tables[name].lookup for name in parents) else None
