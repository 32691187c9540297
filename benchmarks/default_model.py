"""The default model beside TabularARGN, on the published splits and against the training rows.

    make peers
    python benchmarks/default_model.py --effort quick normal high

Prints one Markdown row for each table and model: the mean over samples, and their standard deviation.
"""

import argparse

import pandas as pd
from model_runs import PEER, Run, run_ours, run_peer, warm_up
from model_tables import Case, load_case

from tabunite.metrics.scoring import score

_FIDELITY = ("shape_error", "trend_error_shared_bins")
_SHOWN = {  # metric: heading, decimals
    "c2st_xgboost": ("C2ST", 3),
    "shape_error": ("shape %", 2),
    "trend_error_shared_bins": ("trend %", 2),
    "utility": ("AUC or RMSE", 3),
    "membership_auc": ("member AUC", 3),
    "membership_tpr": ("caught", 3),
}


def table_row(name: str, model: str, case: Case, run: Run, only: tuple[str, ...]) -> str:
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
    cells.append(f"{run.fit_seconds[1]:.1f}" if run.fit_seconds is not None else "")
    cells.append(f"{len(case.train) / run.sample_seconds[1]:,.0f}" if run.sample_seconds is not None else "")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", nargs="+", default=["adult", "default", "shoppers", "magic", "beijing"])
    parser.add_argument("--model", default="tabunite")
    parser.add_argument("--effort", nargs="+", default=["normal"])
    parser.add_argument("--samples", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--no-utility", action="store_true", help="which takes longer than the fit")
    arguments = parser.parse_args()
    only = (*_SHOWN, *([] if arguments.no_utility else ["auc"]))
    headings = ["table", "model", *(heading for heading, _ in _SHOWN.values()), "fit CPU s", "rows a CPU s"]
    print(f"| {' | '.join(headings)} |\n{'| --- ' * len(headings)}|")
    warm_up()
    for name in arguments.table:
        case = load_case(name)
        resampled = [case.train.sample(frac=1, replace=True, random_state=seed) for seed in range(5)]
        print(table_row(name, "bootstrap floor", case, Run(resampled), _FIDELITY), flush=True)
        if not arguments.no_peer:
            print(table_row(name, PEER, case, run_peer(case, arguments.samples), only), flush=True)
        for effort in arguments.effort:
            print(
                table_row(
                    name, effort, case, run_ours(case, arguments.model, effort, arguments.samples), only
                ),
                flush=True,
            )


if __name__ == "__main__":
    main()
