"""A snapshot of a user's own folder, workbook or database."""

from pathlib import Path
from typing import Any

from tabunite.bench.steps import filenames
from tabunite.bench.steps.related.storing import save_tables
from tabunite.errors import TabUniteError
from tabunite.io.locations import Location, Url
from tabunite.io.tables import notes_of, read_tables


def snapshot(
    out: Path, table: Location, config: dict[str, Any], holdout: Location | None = None
) -> dict[str, Any]:
    frames = read_tables(table, config)
    if len(frames) == 1:
        advice = (
            "give that file as its path"
            if isinstance(table, Path) and table.is_dir()
            else "name it as `sheet`"
        )
        raise TabUniteError(f"{table} has one table, {next(iter(frames))!r}: {advice}")
    notes = notes_of(frames)
    rows = save_tables(frames, out / filenames.OWN_TABLES)
    if holdout:
        save_tables(read_tables(holdout, config, like=frames), out / filenames.TEST_TABLES)
    origin = "your own database" if isinstance(table, Url) else "your own file"
    return {"origin": origin, "rows": rows} | ({"notes": notes} if notes else {})
