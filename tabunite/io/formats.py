"""File formats, by extension. A new one is a module with a source and a sink, and a line here."""

from dataclasses import dataclass
from pathlib import Path

from tabunite.errors import TabUniteError
from tabunite.io import arrow, csv, excel, json, parquet, statistical
from tabunite.io.base import Sink, Source, table_suffix


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...]  # messages name only the first
    source: Source
    sink: Sink | None
    is_text: bool = False  # and so may be compressed as a whole, as in `.csv.gz`


FORMATS = (
    Format((".csv", ".txt", ".text", ".data", ".dat", ".train", ".test", ""), csv.source, csv.sink, True),
    Format((".tsv", ".tab", ".psv", ".dsv"), csv.source, csv.sink, True),
    Format((".parquet", ".pq", ".parq"), parquet.source, parquet.sink),
    Format((".xlsx",), excel.source, excel.sink),
    Format((".xls", ".xlsm"), excel.source, None),
    Format((".jsonl", ".ndjson"), json.source, json.sink, True),
    Format((".json",), json.source, json.sink, True),
    Format((".arrow", ".feather", ".ipc", ".arrows"), arrow.source, arrow.sink),
    Format((".dta",), statistical.source, statistical.sink),
    Format((".sav", ".zsav"), statistical.source, statistical.sink),
    Format((".por",), statistical.source, None),  # writing one would change the names to capitals
    Format((".sas7bdat",), statistical.source, statistical.sink),
    Format((".xpt", ".xport"), statistical.source, statistical.sink),
)


def format_of(path: Path) -> Format | None:
    suffix = table_suffix(path)
    found = next((each for each in FORMATS if suffix in each.suffixes), None)
    return found if found and (found.is_text or suffix == path.suffix.lower()) else None


def source_of(path: Path) -> Source:
    if found := format_of(path):
        return found.source
    known = ", ".join(each.suffixes[0] for each in FORMATS)
    raise TabUniteError(f"cannot read {path}: its name should end in one of {known}")


def sink_of(path: Path) -> Sink:
    if (found := format_of(path)) and found.sink:
        return found.sink
    known = ", ".join(each.suffixes[0] for each in FORMATS if each.sink)
    raise TabUniteError(f"cannot write {path.name}: use one of {known}, or .csv.gz")
