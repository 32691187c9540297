"""Which of a suite's trials, and which published figures, belong in a report."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from tabunite.bench.chain import Trial
from tabunite.bench.papers.specs import FORMULAS, RINGS, Spec
from tabunite.bench.published.figures import Published, published_figures

ERRORS = ("shape_error", "trend_error")  # Figure 4 shows their mean
_PAPER = "TabUnite"
_NOT_IN_MAIN_TABLES = (RINGS, FORMULAS, "census-synthetic")


def parent_name(trial: Trial) -> str:
    return trial.dataset.of or trial.dataset.name


def select_trials(spec: Spec, trials: Iterable[Trial]) -> list[Trial]:
    """A subset stands in for its data set only where a model ran on nothing larger."""
    sizes: dict[tuple[str, str], dict[float, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        if _has_the_split(spec, trial) and _belongs(spec, trial):
            sizes[parent_name(trial), trial.model][trial.dataset.train_rows or math.inf].append(trial)
    return [trial for by_size in sizes.values() for trial in by_size[max(by_size)]]


def select_published(spec: Spec) -> list[Published]:
    if spec.name != "figure_4":
        return [figure for figure in published_figures(_PAPER) if figure.table == spec.label]
    adult = [figure for figure in published_figures(_PAPER) if figure.dataset in spec.datasets]
    errors = defaultdict(list)
    for figure in adult:
        if figure.metric in ERRORS:
            errors[figure.dataset, figure.model].append(figure.value)
    return [figure for figure in adult if figure.metric in spec.metrics] + [
        Published("Tables 10 and 11", dataset, model, "average_error", fmean(values), None)
        for (dataset, model), values in errors.items()
    ]


def _has_the_split(spec: Spec, trial: Trial) -> bool:
    dataset = trial.dataset
    if spec.name == "table_15":
        return dataset.test_share == 0.5
    return dataset.of is None or (dataset.train_rows is not None and dataset.test_share != 0.5)


def _belongs(spec: Spec, trial: Trial) -> bool:
    if not spec.datasets:
        return trial.sampler_steps is None and parent_name(trial) not in _NOT_IN_MAIN_TABLES
    if parent_name(trial) not in spec.datasets or trial.spec.is_control:
        return False
    if spec.name == "figure_3":
        return True
    if spec.name == "table_2" and _is_a_baseline(spec, trial.model):
        return False
    return (trial.sampler_steps is not None) == (spec.name == "figure_4")


def _is_a_baseline(ablation: Spec, model: str) -> bool:
    tables = {figure.table for figure in published_figures(_PAPER) if figure.model == model}
    return bool(tables) and ablation.label not in tables
