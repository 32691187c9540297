"""File formats, by extension."""

from pathlib import Path

PARQUET = (".parquet", ".pq")
SHEETS = (".xlsx", ".xlsm", ".xls")
SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def table_suffix(path: Path) -> str:
    """The extension that names the format: `.csv` for `sales.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()
