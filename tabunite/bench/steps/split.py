"""Train and test rows."""

from pathlib import Path
from typing import Any

from tabunite.bench.steps import filenames
from tabunite.datasets.splitting import read_split


def split(
    out: Path,
    folder: Path,
    reader: str,
    test_share: float | None,
    table: dict[str, Any],
    train_rows: int | None,
) -> dict[str, Any]:
    train, test, name = read_split(reader, folder, test_share, **table)
    if train_rows and train_rows < len(train):
        train = train.sample(train_rows, random_state=0, ignore_index=True)
        name = f"{name}, {train_rows} rows"
    train.to_parquet(out / filenames.TRAIN, index=False)
    test.to_parquet(out / filenames.TEST, index=False)
    return {"split": name, "train_rows": len(train), "test_rows": len(test)}
