"""The default model beside TabularARGN, in one run on the same splits and cores.

    make peers
    python benchmarks/default_model.py --effort quick normal high

Prints one Markdown row for each table and model: the mean over samples, and their standard deviation.
"""

import argparse
import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from model_tables import Case, load_case

from tabunite import Synthesizer
from tabunite.metrics.scoring import score

_PEER_PYTHON = Path(__file__).parents[1] / ".peers" / "argn" / "bin" / "python"
_FIDELITY = ("shape_error", "trend_error_shared_bins")
_SHOWN = {  # metric: heading, decimals
    "c2st_xgboost": ("C2ST", 3),
    "shape_error": ("shape %", 2),
    "trend_error_shared_bins": ("trend %", 2),
    "utility": ("AUC or RMSE", 3),
    "membership_auc": ("member AUC", 3),
    "membership_tpr": ("caught", 3),
}


@dataclass(frozen=True)
class Run:
    samples: list[pd.DataFrame]
    fit_seconds: float | None = None
    sample_seconds: float | None = None


def run_ours(case: Case, effort: str, samples: int) -> Run:
    start = time.perf_counter()
    model = Synthesizer(effort=effort).fit(case.train, kinds=case.kinds)
    fitted = time.perf_counter()
    drawn = [model.sample(len(case.train), seed=seed) for seed in range(samples)]
    return Run(drawn, fitted - start, (time.perf_counter() - fitted) / samples)


def run_peer(case: Case, samples: int) -> Run:
    # The peer tells labels from numbers by dtype, so labels go in as text and are mapped back.
    labels = [name for name, kind in case.kinds.items() if kind == "category"]
    as_text = case.train.astype(dict.fromkeys(labels, "string"))
    originals = {name: dict(zip(as_text[name], case.train[name], strict=True)) for name in labels}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        as_text.to_parquet(folder / "train.parquet")
        script = Path(__file__).parent / "peers" / "argn.py"
        subprocess.run(
            [_PEER_PYTHON, script, folder / "train.parquet", folder, str(samples)], check=True, cwd=folder
        )
        times = json.loads((folder / "times.json").read_text())
        drawn = [pd.read_parquet(folder / f"{index}.parquet") for index in range(samples)]
    for sample in drawn:
        for name in labels:
            sample[name] = [originals[name].get(text, text) for text in sample[name]]
    return Run(drawn, times["fit"], float(np.mean(times["sample"])))


def table_row(name: str, model: str, case: Case, run: Run, only: tuple[str, ...] = (*_SHOWN, "auc")) -> str:
    wanted = set(only) - {"utility"}
    scores = pd.DataFrame(
        score(
            case.train,
            sample,
            case.test,
            target=case.target,
            kinds=case.kinds,
            target_scale=case.target_scale,
            only=wanted,
        ).metrics
        for sample in run.samples
    ).rename(columns={"auc": "utility", "rmse": "utility"})
    cells = [name, model]
    for metric, (_, decimals) in _SHOWN.items():
        spread = f" ±{scores[metric].std():.{decimals}f}" if metric in scores and len(scores) > 1 else ""
        cells.append(f"{scores[metric].mean():.{decimals}f}{spread}" if metric in scores else "")
    cells.append(f"{run.fit_seconds:.1f}" if run.fit_seconds else "")
    cells.append(f"{len(case.train) / run.sample_seconds:,.0f}" if run.sample_seconds else "")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", nargs="+", default=["adult", "default", "shoppers", "magic", "beijing"])
    parser.add_argument("--effort", nargs="+", default=["normal"])
    parser.add_argument("--samples", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    headings = ["table", "model", *(heading for heading, _ in _SHOWN.values()), "fit s", "rows/s"]
    print(f"| {' | '.join(headings)} |\n{'| --- ' * len(headings)}|")
    # The peer's clock starts after its imports too.
    Synthesizer(settings={"steps": 1, "calibrate": False}).fit(pd.DataFrame({"x": np.arange(100) % 7}))
    for name in arguments.table:
        case = load_case(name)
        resampled = [case.train.sample(frac=1, replace=True, random_state=seed) for seed in range(5)]
        print(table_row(name, "bootstrap floor", case, Run(resampled), _FIDELITY), flush=True)
        if not arguments.no_peer:
            print(table_row(name, "TabularARGN", case, run_peer(case, arguments.samples)), flush=True)
        for effort in arguments.effort:
            print(table_row(name, effort, case, run_ours(case, effort, arguments.samples)), flush=True)


if __name__ == "__main__":
    main()
