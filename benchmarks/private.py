"""The scores and the speed of `--epsilon`, each run finding its own domain.

    python benchmarks/private.py [--epsilon 1] [--delta 1e-6] [--runs 5] [--no-target] [TABLE ...]
    python benchmarks/private.py --scale [ROWS COLUMNS]

The suite `privacy` gives the same scores beside AIM's and MST's.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from measuring import markdown_row, peak_memory_gb
from pyarrow.csv import WriteOptions, write_csv

from tabunite import Synthesizer
from tabunite.datasets.catalog import get_dataset
from tabunite.datasets.loading import load_split
from tabunite.metrics.scoring import score

TABLES = ("adult", "magic", "default", "shoppers", "beijing")
METRICS = ("pair_error", "triple_error", "c2st_xgboost", "auc", "rmse")


def scores(
    name: str, epsilon: float, delta: float, runs: int, has_target: bool, only: list[str]
) -> pd.DataFrame:
    (train, test), dataset, rows = load_split(name), get_dataset(name), []
    task = {"target": dataset.target, "kinds": dataset.kinds, "target_scale": dataset.target_scale}
    for seed in range(runs):
        started = time.process_time()
        config = {"target": dataset.target} if has_target else {}
        model = Synthesizer(epsilon=epsilon, delta=delta, seed=seed, config=config).fit(train, dataset.kinds)
        sample = model.sample(len(train), seed)
        seconds = time.process_time() - started
        found = score(train, sample, test, only=only, config=task).metrics
        rows.append({each: found[each] for each in METRICS if each in found} | {"CPU s": seconds})
    return pd.DataFrame(rows)


def wide_table(rows: int, columns: int) -> pa.Table:
    """Labels, counts and amounts in turn, each of which depends on the one before."""
    rng, made = np.random.default_rng(0), {}
    hidden = rng.standard_normal(rows)
    for at in range(columns):
        hidden = 0.7 * hidden + 0.71 * rng.standard_normal(rows)
        if at % 3 == 0:
            made[f"label_{at}"] = pa.array([f"kind {each}" for each in "abcdefgh"]).take(
                (hidden * 2 + 4).clip(0, 7).astype(int)
            )
        elif at % 3 == 1:
            made[f"count_{at}"] = pa.array((40 + 12 * hidden).astype(int))
        else:
            made[f"amount_{at}"] = pa.array(np.exp(5 + hidden).round(2))
    return pa.table(made)


def scale(rows: int = 1_000_000, columns: int = 100) -> None:
    with TemporaryDirectory() as folder:
        write_csv(
            wide_table(rows, columns), path := Path(folder, "wide.csv"), WriteOptions(quoting_style="none")
        )
        started = time.process_time()
        model = Synthesizer(epsilon=1).fit(path)
        seconds = time.process_time() - started
    print(f"{rows:,} rows by {columns} from CSV: {seconds:.0f} CPU s, {peak_memory_gb():.1f} GB at most")
    amounts = model.sample(20_000, 0).filter(regex="count_|amount_").rank()
    pairs = [amounts.iloc[:, at].corr(amounts.iloc[:, at + 1]) for at in range(0, amounts.shape[1] - 1, 2)]
    print(f"rank correlation of neighbours: {np.mean(pairs):.2f} (real: 0.68)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES)
    parser.add_argument("--epsilon", type=float, default=1)
    parser.add_argument("--delta", type=float, default=1e-6)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--no-target", action="store_true", help="do not say which column is to be predicted")
    parser.add_argument(
        "--no-utility", action="store_true", help="leave out AUC and RMSE, which take longest"
    )
    parser.add_argument("--scale", nargs="*", type=int)
    asked = parser.parse_args()
    if asked.scale is not None:
        return scale(*asked.scale)
    for name in asked.tables:
        only = list(METRICS[:3] if asked.no_utility else METRICS)
        runs = scores(name, asked.epsilon, asked.delta, asked.runs, not asked.no_target, only)
        cells = (f"{key} {each.mean():.3f} ± {each.std():.3f}" for key, each in runs.items())
        print(markdown_row([f"{name}, ε {asked.epsilon:g}", *cells]), flush=True)
    return None


if __name__ == "__main__":
    main()
