"""Fit related tables, sample them, and print the measures with CPU seconds and peak memory.

python benchmarks/related.py rossmann cdnow --uses        # and what the detectors use
python benchmarks/related.py cdnow --people 3000 --quick  # a small cut, and only the two C2STs
python benchmarks/related.py rossmann --hold-out 0.2      # also against people who were never seen
python benchmarks/related.py rossmann --model argn        # TabularARGN, which is run once and kept
python benchmarks/related.py rossmann --model half        # a check: one real half against the other
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import in_fresh_process, peak_memory_gb
from related_peer import run_peer
from related_sets import Frames, RelatedSet, load_set

from tabunite.metrics.gate import limits
from tabunite.metrics.registry import REGISTRY, RELATED_SCORERS
from tabunite.metrics.related.scoring import score_across
from tabunite.metrics.results import Scores
from tabunite.schema.keys.families import split_people

_QUICK = ("c2st_aggregates", "c2st_sequence")
_SHOWN_USES = 6


def _cut(case: RelatedSet, arguments: argparse.Namespace, seed: int) -> RelatedSet:
    if arguments.people:
        case = replace(case, train=split_people(case.train, case.graph, 1, arguments.people, 0)[1])
    if arguments.hold_out:
        train, holdout = split_people(case.train, case.graph, arguments.hold_out, 10**9, seed)
        case = replace(case, train=train, holdout=holdout)
    return case


def _run_ours(case: RelatedSet, arguments: argparse.Namespace, seed: int) -> tuple[Frames, float, float]:
    from tabunite import Synthesizer

    model = Synthesizer(effort=arguments.effort, seed=seed, config=None if arguments.infer else case.config)
    started = time.process_time()
    model.fit(case.train)
    fitted = time.process_time()
    return model.sample(seed=seed), fitted - started, time.process_time() - fitted


def measure(name: str, arguments: argparse.Namespace, seed: int) -> dict[str, float]:
    case, fit, sample = _cut(load_set(name), arguments, seed), 0.0, 0.0
    if arguments.model == "half":
        train, made = split_people(case.train, case.graph, 0.5, 10**9, seed)
        case = replace(case, train=train)
    elif arguments.model in ("copy", "shuffled"):
        made = case.train
    elif arguments.model == "argn":
        made, fit, sample = run_peer(case, arguments.keep)
    else:
        made, fit, sample = _run_ours(case, arguments, seed)
    rows = [f"{sum(map(len, frames.values())):,}" for frames in (case.train, made)]
    print(f"\n{name}, {arguments.model}, seed {seed}: {rows[0]} real rows and {rows[1]} synthetic")
    if fit:
        memory = "" if arguments.model == "argn" else f", peak memory {peak_memory_gb():.2f} GB"
        print(f"  fit {fit:.1f} and sample {sample:.1f} CPU seconds{memory}")
    return show(case, made, arguments, seed)


def show(case: RelatedSet, made: Frames, arguments: argparse.Namespace, seed: int) -> dict[str, float]:
    started, database = time.process_time(), case.aligned(made)
    if arguments.model == "shuffled":
        database = replace(database, synthetic=database.synthetic.shuffled(np.random.default_rng(seed)))
    usual = set(RELATED_SCORERS) - {"c2st_tables"}  # which is slow, and has no target
    scores = score_across(database, arguments.only or (_QUICK if arguments.quick else usual), seed)
    print_scores(scores, arguments.uses)
    print(f"  scored in {time.process_time() - started:.1f} CPU seconds", flush=True)
    return scores.metrics


def print_scores(scores: Scores, uses: bool = True) -> None:
    allowed = limits(scores.metrics)
    for name in (name for name in REGISTRY if name in scores.metrics):
        shown, value, details = REGISTRY[name].unit.format, scores.metrics[name], scores.details.get(name, {})
        line = f"  {name:24} {shown(value):>7}"
        if name in allowed:
            line += f"  limit {shown(allowed[name])}{' FAILED' if value > allowed[name] else ''}"
        if name.startswith("c2st"):
            line += f"  accuracy {scores.metrics[f'{name}_accuracy']:.3f}"
        print(line)
        for place, found in details.items():
            if text := _detail(name, found, uses):
                print(f"      {place}: {text}")


def _detail(name: str, found: dict, uses: bool) -> str:
    if name.startswith("c2st"):
        used = ", ".join(f"{each} {share:.0%}" for each, share in list(found["uses"].items())[:_SHOWN_USES])
        return f"{found['score']:.3f} (AUC {found['auc']:.3f}){f' by {used}' if uses else ''}"
    if name == "children_distance":
        return f"{found['distance']:.3f} over {found['parents']:,} parents"
    if name == "key_trend_error":
        worst = max(found["pairs"], key=lambda pair: pair["shared_bins"])
        return f"{found['error']:.2f}%, worst {' and '.join(worst['columns'])} {worst['shared_bins']:.1f}%"
    if name == "orphan_share":
        return f"{found['share']:.2%}, real {found['ideal']:.2%}" if found["share"] or found["ideal"] else ""
    return f"{found['rows']:,} rows" if name == "broken_rules" else f"{found:,}" if found else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("sets", nargs="+", help="rossmann, cdnow, airbnb, baseball, berka, cora, walmart and others")
    add("--model", default="default", choices=["default", "argn", "half", "shuffled", "copy"])
    add("--effort", default="normal")
    add("--seed", type=int, default=0, help="the first")
    add("--seeds", type=int, default=1, help="how many; their mean is printed too")
    add("--people", type=int, help="use only so many people")
    add("--hold-out", type=float, metavar="SHARE", help="keep this share of the people from the model")
    add("--infer", action="store_true", help="give the model no settings")
    add("--quick", action="store_true", help="only the two C2STs against the training rows")
    add("--only", nargs="+", metavar="METRIC")
    add("--uses", action="store_true", help="print what each detector uses")
    add("--keep", type=Path, default=Path(".peers/runs"), help="the folder for the peer's output")
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.seeds)
    for name in arguments.sets:
        if len(arguments.sets) > 1:  # so that each set's peak memory is its own
            in_fresh_process(measure_seeds, name, arguments, seeds)
        else:
            measure_seeds(name, arguments, seeds)


def measure_seeds(name: str, arguments: argparse.Namespace, seeds: range) -> None:
    runs = [measure(name, arguments, seed) for seed in seeds]
    if len(runs) > 1:
        shown = [each for each in runs[0] if each.startswith("c2st") and not each.endswith("_auc")]
        print(
            f"\n{name}, means:", ", ".join(f"{each} {np.mean([x[each] for x in runs]):.3f}" for each in shown)
        )


if __name__ == "__main__":
    main()
