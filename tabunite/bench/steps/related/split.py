"""Train and test tables, which share no person."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tabunite.bench.steps import filenames
from tabunite.bench.steps.related.storing import load_tables, save_tables
from tabunite.datasets.related import split_related


def split(
    out: Path, folder: Path, reader: str, test_share: float | None, config: dict[str, Any]
) -> dict[str, Any]:
    frames = resolve_name(reader)(folder, config)
    if filenames.listing(given := folder / filenames.TEST_TABLES).exists():
        train, test, name = frames, load_tables(given), "given"
    else:
        train, test, name = split_related(frames, config, test_share)
    rows = save_tables(train, out / filenames.TRAIN_TABLES), save_tables(test, out / filenames.TEST_TABLES)
    return {"split": name, "train_rows": sum(rows[0].values()), "test_rows": sum(rows[1].values())}


def read_snapshot(folder: Path, config: dict[str, Any]) -> dict[str, Any]:
    return load_tables(folder / filenames.OWN_TABLES)
