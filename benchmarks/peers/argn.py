"""Fit TabularARGN at its defaults and draw samples. Runs in the peer's own environment.

Usage: argn.py TRAIN.parquet OUTPUT_FOLDER SAMPLES
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from mostlyai.engine import TabularARGN


def main(train_path: Path, folder: Path, samples: int) -> None:
    train = pd.read_parquet(train_path)
    start = time.perf_counter()
    model = TabularARGN(verbose=0, random_state=0).fit(train)
    fit_seconds = time.perf_counter() - start
    sample_seconds = []
    for index in range(samples):
        start = time.perf_counter()
        sample = model.sample(n_samples=len(train))
        sample_seconds.append(time.perf_counter() - start)
        sample.to_parquet(folder / f"{index}.parquet")
    (folder / "times.json").write_text(json.dumps({"fit": fit_seconds, "sample": sample_seconds}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
