"""Whether a command's input is one table or many."""

import re
from argparse import Namespace
from pathlib import Path

import pandas as pd

from tabunite.cli.telling import say
from tabunite.errors import TabUniteError
from tabunite.io.destinations import holds_only_many
from tabunite.io.locations import Location
from tabunite.io.tables import check_destination, holds_many, read_tables
from tabunite.models.registry import DEFAULT_MODEL, PRIVATE_MODEL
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
    """A workbook's fullest sheet is its table, unless keys tie it to sheets that are more than code lists.

    It also is if the settings make sense only for one table, as those of an older script may.
    """
    if settings.model not in (None, DEFAULT_MODEL):
        return None
    try:
        graph = find_keys(frames := read_tables(path, settings), settings)
    except TabUniteError as error:
        say(f"{path} is read as one table, since its sheets cannot be read as related ones: {error}")
        return None
    learned = {name: keys for name, keys in graph.tables.items() if not keys.lookup}
    are_tied = any(
        each.table in learned.keys() - {name} for name, keys in learned.items() for each in keys.references
    )
    on_top = {str(column) for name in learned if not graph.owner(name) for column in frames[name]}
    below = {str(column) for frame in frames.values() for column in frame} - on_top
    steered = {settings.balance, *(re.split("[!<>=]", text)[0].strip() for text in settings.where)}
    return frames if are_tied and below.isdisjoint(steered) else None
