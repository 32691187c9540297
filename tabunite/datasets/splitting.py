"""Train and test rows, cut as in the published benchmarks, or by people."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tabunite.errors import TabUniteError
from tabunite.privacy.people import hold_out

DERIVED_FILE = "table.parquet"
SEED = 1234
USUAL_TEST_SHARE = 0.1


class TrainTestSplit(NamedTuple):
    train: pd.DataFrame
    test: pd.DataFrame
    name: str


@dataclass(frozen=True)
class PeopleTable:
    """What a reader gives when people recur, so that nobody lands on both sides."""

    rows: pd.DataFrame
    people: np.ndarray


def read_split(reader: str, folder: Path, test_share: float | None, **reading: Any) -> TrainTestSplit:
    """Read with the function that `reader` names. A split of its own stands unless a share is asked for."""
    table = resolve_name(reader)(folder, **reading)
    if isinstance(table, tuple):
        if test_share is None:
            return TrainTestSplit(table[0], table[1], "given")
        table = pd.concat(table)
    share = test_share or USUAL_TEST_SHARE
    name = split_name(share)
    rows = table.rows if isinstance(table, PeopleTable) else table
    train_rows = int(round(len(rows) * (1 - share), 6))
    if not 0 < train_rows < len(rows):
        raise TabUniteError(f"{len(rows)} rows are too few to hold back {share:.0%} of them for testing")
    order = np.random.RandomState(SEED).permutation(len(rows))
    parts = np.split(order, [train_rows])
    if isinstance(table, PeopleTable):
        is_held = hold_out(table.people, len(rows), share, len(rows), SEED)[order]
        parts, name = [order[~is_held], order[is_held]], f"{name} by person"
    train, test = (rows.take(part) for part in parts)
    train.index, test.index = pd.RangeIndex(len(train)), pd.RangeIndex(len(test))
    return TrainTestSplit(train, test, name)


def split_name(test_share: float) -> str:
    return f"{100 - 100 * test_share:g}/{100 * test_share:g}"


def read_derived(folder: Path) -> pd.DataFrame:
    return pd.read_parquet(folder / DERIVED_FILE)
