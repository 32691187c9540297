"""A snapshot of one table of a user's own database."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tabunite.io.layout import Layout
from tabunite.io.locations import Location, Url
from tabunite.io.reading import read_companion, read_table
from tabunite.io.writing import write_table
from tabunite.settings import TableSettings


def snapshot(
    out: Path, table: Location, config: dict[str, Any], holdout: Location | None = None
) -> dict[str, Any]:
    frames = {"table": read_table(table, config=config)}
    if holdout:
        frames["holdout"] = read_companion(holdout, frames["table"], TableSettings.parse(config))
    for role, frame in frames.items():
        write_table(replace(Layout.of(frame), origin="").attach(frame), out / f"{role}.parquet")
    return {"origin": "your own database" if isinstance(table, Url) else "your own file"}
