"""File formats, by extension. A new one is a module with a source and a sink, and a line here."""

from pathlib import Path

from tabunite.io import csv, excel, parquet
from tabunite.io.base import Sink, Source, table_suffix

FORMATS: dict[str, tuple[Source | None, Sink | None]] = {
    **dict.fromkeys((".parquet", ".pq"), (parquet.source, parquet.sink)),
    ".xlsx": (excel.source, excel.sink),
    **dict.fromkeys((".xlsm", ".xls"), (excel.source, None)),
    **dict.fromkeys((".json", ".jsonl", ".zip", ".ods", ".html", ".feather", ".tabunite"), (None, None)),
}


def format_of(path: Path) -> tuple[Source | None, Sink | None]:
    """Delimited text goes by many names, such as .txt and .data, so it is whatever is not listed."""
    return FORMATS.get(table_suffix(path), (csv.source, csv.sink))
