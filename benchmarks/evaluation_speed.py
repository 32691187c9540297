"""The CPU seconds of `evaluate`, with all its yardsticks, on a wide table and on a long one.

Usage: python benchmarks/evaluation_speed.py [wide] [long] [--columns N] [--holdout] [--target]
"""

import argparse
import time

import numpy as np
import pandas as pd

from tabunite.datasets.loading import load_split
from tabunite.evaluation import evaluate


def wide(rows: int, columns: int, seed: int) -> pd.DataFrame:
    """Numbers that share eight factors. Every third is cut into four labels."""
    rng, loadings = np.random.default_rng(seed), np.random.default_rng(99).normal(size=(8, columns))
    values = (rng.normal(size=(rows, 8)) @ loadings + rng.normal(size=(rows, columns))).round(2).T
    labels = np.array(list("abcd"))[np.digitize(values, [-2, 0, 2])]
    return pd.DataFrame({f"c{at}": values[at] if at % 3 else labels[at] for at in range(columns)})


def moved(trips: pd.DataFrame) -> pd.DataFrame:
    """Real trips at other times and places, in the part of a generator's output."""
    rng, rows = np.random.default_rng(0), trips.sample(frac=1, replace=True, random_state=0)
    later = pd.to_timedelta(rng.integers(-900_000, 900_000, len(rows)), "s")
    for name in rows.filter(like="tude").columns:
        rows[name] = (rows[name] + rng.normal(0, 0.003, len(rows))).round(6)
    for name in rows.select_dtypes("datetime").columns:
        rows[name] += later
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["wide", "long"])
    parser.add_argument("--columns", type=int, default=1_000)
    parser.add_argument("--holdout", action="store_true")
    parser.add_argument("--target", action="store_true", help="also score utility, which needs --holdout")
    arguments = parser.parse_args()
    for name in arguments.tables:
        if name == "wide":
            real, made, holdout = (
                wide(rows, arguments.columns, x) for x, rows in enumerate((1_000, 1_000, 250))
            )
        else:
            real, holdout = load_split("cabs-5pct")
            real = real if arguments.holdout else pd.concat([real, holdout])
            made = moved(real)
        target = ("c0" if name == "wide" else "trip_duration") if arguments.target else None
        started = time.process_time()
        evaluate(real, made, holdout if arguments.holdout else None, target)
        seconds = time.process_time() - started
        print(f"{name}, {len(real):,} rows by {real.shape[1]:,}: {seconds:.1f} CPU seconds")


if __name__ == "__main__":
    main()
