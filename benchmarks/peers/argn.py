"""Fit TabularARGN at its defaults and write samples. Runs in the peer's own environment.

Usage: argn.py TRAIN.parquet OUTPUT_FOLDER SAMPLES

Its sampler opens the saved model each time, so a sample's time runs from a saved model to a file.
"""

import json
import os
import sys
import time
from pathlib import Path

import pandas as pd
from mostlyai.engine import TabularARGN


def clocks() -> list[float]:
    """Seconds by the clock, and on the CPU with those of finished child processes."""
    return [time.perf_counter(), sum(os.times()[:4])]


def since(started: list[float]) -> list[float]:
    return [now - then for now, then in zip(clocks(), started, strict=True)]


def main(train_path: Path, folder: Path, samples: int) -> None:
    train = pd.read_parquet(train_path)
    started = clocks()
    model = TabularARGN(verbose=0, random_state=0).fit(train)
    fit_seconds, sample_seconds = since(started), []
    for index in range(samples):
        started = clocks()
        model.sample(n_samples=len(train)).to_parquet(folder / f"{index}.parquet")
        sample_seconds.append(since(started))
    (folder / "times.json").write_text(json.dumps({"fit": fit_seconds, "sample": sample_seconds}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
