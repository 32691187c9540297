"""One fit and its samples, by a model of ours or by TabularARGN, timed from a saved model to a file."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from model_tables import Case

from tabunite import Synthesizer, write_table
from tabunite.errors import CheckFailedError

PEER = "TabularARGN"
_MOST_SEEDS = 4
_PEERS = Path(os.environ.get("TABUNITE_PEERS") or Path(__file__).parents[1] / ".peers")


@dataclass(frozen=True)
class Run:
    samples: list[pd.DataFrame]
    fit_seconds: np.ndarray | None = None  # by the clock, and on the CPU
    sample_seconds: np.ndarray | None = None
    model: Synthesizer | None = None
    save_seconds: np.ndarray | None = None  # in which the default model trains its imputer


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def warm_up() -> None:
    """The peer's clock starts after its imports too."""
    Synthesizer(settings={"steps": 1}).fit(pd.DataFrame({"x": np.arange(100) % 7}))


def _fit(case: Case, model: str, effort: str) -> tuple[Synthesizer, np.ndarray]:
    """With the first seed that passes the self-check. Each refusal is printed, since it is a result too."""
    for seed in range(_MOST_SEEDS):
        started = clocks()
        try:
            return Synthesizer(model, effort, seed).fit(case.train, kinds=case.kinds), clocks() - started
        except CheckFailedError as refusal:
            print(f"{model}, {effort}, seed {seed}: {refusal}", flush=True)
    raise SystemExit(f"{model} was refused with {_MOST_SEEDS} seeds")


def run_ours(case: Case, model: str, effort: str, samples: int) -> Run:
    """The samples that are scored are those of `synth`, which redraws copies of real rows."""
    fitted, fit_seconds = _fit(case, model, effort)
    with TemporaryDirectory() as scratch:
        started = clocks()
        fitted.save(saved := Path(scratch) / "model")
        save_seconds, started = clocks() - started, clocks()
        for seed in range(2):
            write_table(Synthesizer.load(saved).sample(len(case.train), seed), Path(scratch) / "rows.parquet")
        sample_seconds = (clocks() - started) / 2
    drawn = [fitted.sample(len(case.train), seed=seed) for seed in range(samples)]
    return Run(drawn, fit_seconds, sample_seconds, fitted, save_seconds)


def run_peer(case: Case, samples: int) -> Run:
    # The peer tells labels from numbers by dtype, so labels go in as text and are mapped back.
    labels = [
        name
        for name in case.train.columns
        if case.kinds.get(name) == "category" or case.train[name].dtype == bool
    ]
    as_text = case.train.astype(dict.fromkeys(labels, "string"))
    originals = {name: dict(zip(as_text[name], case.train[name], strict=True)) for name in labels}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        as_text.to_parquet(folder / "train.parquet")
        script = Path(__file__).parent / "peers" / "argn.py"
        command = [
            _PEERS / "argn" / "bin" / "python",
            script,
            folder / "train.parquet",
            folder,
            str(max(samples, 2)),
        ]
        subprocess.run(list(map(str, command)), check=True, cwd=folder)
        times = json.loads((folder / "times.json").read_text())
        drawn = [pd.read_parquet(folder / f"{index}.parquet") for index in range(samples)]
    for sample in drawn:
        for name in labels:
            sample[name] = [originals[name].get(text, text) for text in sample[name]]
    return Run(drawn, np.array(times["fit"]), np.mean(times["sample"], axis=0))
