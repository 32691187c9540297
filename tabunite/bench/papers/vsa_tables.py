"""The tables of the VSA+GAN paper, from our scores: each GAN beside its wrapped self, seed by seed."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean, stdev

from tabunite.bench.chain import Trial
from tabunite.bench.published.figures import published_figures
from tabunite.metrics.registry import REGISTRY

Record = dict[str, str]
BySeed = dict[int, float]

_UTILITY = ("utility_categorical", "utility_continuous")
_DISTANCES = ("pearson_difference", "theil_difference")
_PUBLISHED_ABLATIONS = {
    "none": "vsa-no-corruption",
    "dropout": "vsa-feature-dropout",
    "mean": "vsa-mean-corruption",
    "noise": "vsa-gaussian-noise",
}


@dataclass(frozen=True)
class PaperTable:
    title: str
    metrics: tuple[str, ...]
    is_ablation: bool = False


TABLES = {
    "1": PaperTable("Statistical tests and detection", ("cs_test", "ks_test", "c2st_logistic", "c2st_svc")),
    "A1": PaperTable("Utility over five learners", _UTILITY),
    "A2": PaperTable("Distance between correlation matrices; lower is better", _DISTANCES),
    "A3": PaperTable("Utility under other corruptions than swapping", _UTILITY, is_ablation=True),
}


@dataclass(frozen=True)
class _Entrant:
    dataset: str
    metric: str
    model: str
    effort: str
    policy: str
    settings: str  # JSON

    def keeping(self, settings: dict[str, object]) -> "_Entrant":
        return replace(self, settings=json.dumps(settings, sort_keys=True))


def build_table(table: PaperTable, scored: Iterable[tuple[Trial, dict[str, float]]]) -> list[Record]:
    samples: dict[_Entrant, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for trial, metrics in scored:
        about = trial.describe("seed", "sampler_steps", "sample")
        for metric in (name for name in table.metrics if name in metrics):
            samples[_Entrant(metric=metric, **about)][trial.seed].append(metrics[metric])
    # Samples of one training are not independent trials, so each seed counts once.
    results = {
        entrant: {seed: fmean(values) for seed, values in by_seed.items()}
        for entrant, by_seed in samples.items()
    }
    rows = list(_ablations(results) if table.is_ablation else _comparisons(results))
    return sorted(rows, key=lambda row: (row["data set"], table.metrics.index(row["score"])))


def _comparisons(results: dict[_Entrant, BySeed]) -> Iterator[Record]:
    for wrapped, with_vsa in results.items():
        gan, settings = wrapped.model.removeprefix("vsa-"), json.loads(wrapped.settings)
        shared = {
            name: value for name, value in settings.items() if not name.startswith(("vsa_", "corruption"))
        }
        plain = results.get(replace(wrapped, model=gan).keeping(shared), {})
        if (
            gan == wrapped.model
            or settings.get("corruption", "swap") != "swap"
            or not plain.keys() & with_vsa
        ):
            continue
        figures = [_published().get((model, wrapped.metric)) for model in (gan, wrapped.model)]
        yield (
            _naming(wrapped, gan, settings)
            | _paired(wrapped.metric, {"plain": plain, "with VSA": with_vsa})
            | {"paper, five sets": " → ".join(f"{figure:.2f}" for figure in figures if figure is not None)}
        )


def _ablations(results: dict[_Entrant, BySeed]) -> Iterator[Record]:
    for ablated, other in results.items():
        settings = json.loads(ablated.settings)
        scheme = settings.pop("corruption", "swap")
        swapped = results.get(ablated.keeping(settings)) or results.get(
            ablated.keeping(settings | {"corruption": "swap"}), {}
        )
        if scheme == "swap" or not (seeds := swapped.keys() & other):
            continue
        before, after = (fmean(side[seed] for seed in seeds) for side in (swapped, other))
        theirs = _published()[_PUBLISHED_ABLATIONS[scheme], "utility_change_percent"]
        yield (
            _naming(ablated, ablated.model, settings)
            | {"corruption": scheme}
            | _paired(ablated.metric, {"swapping": swapped, "this": other})
            | {"relative": f"{(after - before) / abs(before):+.1%}" if before else ""}
            | {"paper, five sets": f"{theirs:+.1f}%"}
        )


def _naming(entrant: _Entrant, model: str, settings: dict[str, object]) -> Record:
    details = [entrant.effort, *(f"{name}={value}" for name, value in settings.items())]
    details += [] if entrant.policy == "paper" else [f"{entrant.policy} policy"]
    return {"data set": entrant.dataset, "score": entrant.metric, "GAN": f"{model} ({', '.join(details)})"}


def _paired(metric: str, sides: dict[str, BySeed]) -> Record:
    before, after = sides.values()
    seeds = sorted(before.keys() & after)
    changes = [after[seed] - before[seed] for seed in seeds]
    gains = [REGISTRY[metric].badness(before[seed]) - REGISTRY[metric].badness(after[seed]) for seed in seeds]
    cells = {heading: _spread([side[seed] for seed in seeds]) for heading, side in sides.items()}
    return cells | {
        "change": _spread(changes, sign="+"),
        "seeds": str(len(seeds)),
        "verdict": _verdict(gains),
    }


def _spread(values: list[float], sign: str = "") -> str:
    return f"{fmean(values):{sign}.3f}" + (f" ± {stdev(values):.3f}" if len(values) > 1 else "")


def _verdict(gains: list[float]) -> str:
    """A paired, two-sided t-test at 5%."""
    from scipy.special import stdtrit  # slow to import, and every run loads this module

    count = len(gains)
    if count < 2 or abs(fmean(gains)) <= stdtrit(count - 1, 0.975) * stdev(gains) / count**0.5:
        return "unclear"
    return "better" if fmean(gains) > 0 else "worse"


@cache
def _published() -> dict[tuple[str, str], float]:
    return {(figure.model, figure.metric): figure.value for figure in published_figures("VSA+GAN")}
