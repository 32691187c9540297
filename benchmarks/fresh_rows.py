"""Models against real rows that they never saw, beside TabularARGN, in one run.

    make .peers/argn/ready
    python benchmarks/fresh_rows.py --model tabunite stateflow --uses

Each table is shuffled and cut in halves of at most 20,000 rows. A model learns one half, with no flags, and
is scored against the other. With `OMP_NUM_THREADS=1`, CPU seconds compare fairly on a busy machine.
"""

import argparse
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import markdown_row
from model_runs import PEER, Run, run_ours, run_peer, warm_up
from model_tables import FRESH_TABLES, Case, load_halves
from model_uses import USES, measure_uses

from tabunite.metrics.scoring import score

_SCORES = {
    "c2st_holdout": "fresh-rows C2ST",
    "membership_auc": "member AUC",
    "membership_tpr": "caught",
}


def cells_of(case: Case, run: Run, peer: Run | None) -> list[str]:
    scores = [score(case.train, sample, case.test, only=_SCORES).metrics for sample in run.samples]
    cells = [f"{np.mean([each[name] for each in scores]):.3f}" if scores else "" for name in _SCORES]
    for name in ("fit_seconds", "sample_seconds"):
        clock, cpu = getattr(run, name)
        cells += [f"{clock:.2f}", f"{cpu:.2f}", f"{getattr(peer, name)[1] / cpu:.1f}" if peer else ""]
    return [*cells, "" if run.save_seconds is None else f"{run.save_seconds[1]:.2f}"]


def peer_run(case: Case, kept: Path | None, may_run: bool, samples: int) -> Run | None:
    """The peer takes most of the time, so a run of it can be kept, and then serves the later ones."""
    if kept and kept.exists():
        run = pickle.loads(kept.read_bytes())
        return replace(run, samples=run.samples[:samples])
    run = run_peer(case, samples) if may_run else None
    if kept and run:
        kept.write_bytes(pickle.dumps(run))
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", nargs="+", default=FRESH_TABLES)
    parser.add_argument("--model", nargs="+", default=["tabunite"])
    parser.add_argument("--effort", nargs="+", default=["normal"])
    parser.add_argument("--samples", type=int, default=1, help="that are scored; 0 only times")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--peer-runs", type=Path, help="a folder of your own that keeps the peer's runs")
    parser.add_argument("--uses", action="store_true", help="also a regression, `impute`, `--where` and maps")
    arguments = parser.parse_args()
    times = [
        f"{step} {unit}" for step in ("fit", "sample") for unit in ("s", "CPU s", "times the peer's speed")
    ]
    headings = ["table", "model", *_SCORES.values(), *times, "save CPU s", *(USES if arguments.uses else ())]
    print(markdown_row(headings, is_heading=True))
    warm_up()
    for name in arguments.table:
        case = load_halves(name)
        kept = arguments.peer_runs and arguments.peer_runs / f"peer.{name}.pkl"
        peer = peer_run(case, kept, not arguments.no_peer, arguments.samples)
        if peer:
            print(markdown_row([name, PEER, *cells_of(case, peer, None)]), flush=True)
        for model in arguments.model:
            for effort in arguments.effort:
                run = run_ours(case, model, effort, arguments.samples)
                uses = measure_uses(case, run.model) if arguments.uses and run.model else []
                print(
                    markdown_row([name, f"{model}, {effort}", *cells_of(case, run, peer), *uses]), flush=True
                )


if __name__ == "__main__":
    main()
