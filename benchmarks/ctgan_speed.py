"""Training rows a second of our `ctgan` and of the ctgan package, on Adult, at the CTGAN paper's sizes.

    benchmarks/peers/ctgan_setup.sh
    OMP_NUM_THREADS=1 python benchmarks/ctgan_speed.py

Both sides are timed between their optimisers' steps, after a warm-up, so neither pays for its encoding.
"""

import json
import os
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from torch.optim.optimizer import register_optimizer_step_post_hook

from tabunite import Synthesizer
from tabunite.datasets.columns import ADULT
from tabunite.datasets.loading import load_split
from tabunite.training.hardware import Hardware

_PEER_PYTHON = Path(__file__).parents[1] / ".peers" / "ctgan" / "bin" / "python"
_BATCH, _EPOCHS, _WARM_UP_STEPS = 500, 3, 20


def time_peer(train: pd.DataFrame) -> list[float]:
    with TemporaryDirectory() as scratch:
        train.to_parquet(path := Path(scratch, "train.parquet"))
        command = [_PEER_PYTHON, Path(__file__).parent / "peers" / "ctgan_steps.py", path, str(_EPOCHS)]
        return json.loads(subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout)


def time_ours(train: pd.DataFrame) -> list[float]:
    ticks: list[float] = []
    steps = _EPOCHS * (len(train) // _BATCH)
    with register_optimizer_step_post_hook(lambda *_: ticks.append(time.perf_counter())):
        Synthesizer("ctgan", "paper", policy="paper", device="cpu", settings={"steps": steps}).fit(
            train, ADULT
        )
    return np.diff(ticks[:: len(ticks) // steps]).tolist()


def rows_a_second(step_seconds: list[float]) -> float:
    return _BATCH / float(np.mean(step_seconds[_WARM_UP_STEPS:]))


def main() -> None:
    train = load_split("adult")[0]
    theirs = rows_a_second(time_peer(train))
    print(f"ctgan package, float32: {theirs:,.0f} rows/s")
    for precision in dict.fromkeys([Hardware.choose("cpu").precision, "float32"]):
        os.environ["TABUNITE_PRECISION"] = precision
        ours = rows_a_second(time_ours(train))
        print(f"ours, {precision}: {ours:,.0f} rows/s, {ours / theirs:.2f} times theirs")


if __name__ == "__main__":
    main()
