"""An external generator's rows. It is fitted and sampled in one go, so that nothing of it need be pickled."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabunite.bench.cache.context import StepContext
from tabunite.bench.external.description import pool_file
from tabunite.bench.external.peers import ADAPTERS
from tabunite.bundle import Bundle
from tabunite.encoding.plain import PlainEncoder
from tabunite.errors import TabUniteError
from tabunite.privacy.policy import get_policy

_SPARE_ROWS = 500


def fit_and_sample(
    out: Path,
    encoder: Path,
    arrays: Path,
    policy: str,
    python: str | None,
    context: StepContext,
    **request: Any,
) -> dict[str, Any]:
    assert context.launch, "only the pipeline runs external generators"
    if python and not Path(python).is_file():
        raise TabUniteError(f"{python}: no such Python; `tabunite setup` builds those of the shipped peers")
    plain = PlainEncoder.from_bundle(Bundle.load(encoder))
    train = _with_whole_numbers(plain.decode(Bundle.load(arrays).arrays))
    # Under the safe policy, copies of real rows and rows that break a rule are replaced from the spares.
    rows = _SPARE_ROWS + len(train) * (2 if get_policy(policy).is_safe else 1)
    with tempfile.TemporaryDirectory(dir=out) as folder:
        train.to_parquet(Path(folder, "train.parquet"))
        command = [python or sys.executable, str(ADAPTERS / "runner.py")]
        answer = context.launch(command, request | {"folder": folder, "rows": rows}, context.limit_seconds)
        for index in range(request["samples"]):
            table = _checked(pd.read_parquet(Path(folder, f"{index}.parquet")), train)
            Bundle(arrays=plain.encode(table)).save(out / pool_file(index))
    context.watched = answer["watched"]
    return answer["notes"]


def _with_whole_numbers(table: pd.DataFrame) -> pd.DataFrame:
    numbers = table.select_dtypes("number")
    is_whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
    return table.astype(dict.fromkeys(numbers.columns[is_whole], "int64"))


def _checked(table: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
    """`table` as the encoder takes it. What the encoder would quietly bend is refused."""
    if missing := [name for name in train.columns if name not in table.columns]:
        raise TabUniteError(f"the generator's sample lacks the column {missing[0]!r}")
    if len(table) < len(train):
        raise TabUniteError(f"the generator wrote {len(table):,} rows, and {len(train):,} are needed")
    columns = {}
    for name, real in train.items():
        written = table[name]
        if isinstance(real.dtype, pd.CategoricalDtype):
            columns[name] = written.astype("string").astype(object).astype(real.dtype)
        else:
            columns[name] = (
                pd.to_numeric(written, errors="coerce").astype(float).replace([np.inf, -np.inf], np.nan)
            )
        is_lost = columns[name].isna() & (written.notna() | (not real.hasnans))
        if is_lost.any():
            raise TabUniteError(
                f"the generator wrote {is_lost.sum():,} cells that column {name!r} cannot hold"
            )
    return pd.DataFrame(columns)
