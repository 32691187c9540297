"""The table of scores beside their yardsticks, the same in the terminal and on the page."""

from dataclasses import dataclass

from tabunite.evaluation import Evaluation
from tabunite.metrics.registry import COUNT, SHOWN, Metric

HEADINGS = ("Synthetic", "Real rows", "Shuffled", "Copy", "Ideal", "Limit")


@dataclass(frozen=True)
class Line:
    title: str
    meaning: str
    figures: list[str]  # under HEADINGS; none when the score was skipped
    failed: bool
    skipped: str | None


def scorecard(evaluation: Evaluation) -> dict[str, list[Line]]:
    names = evaluation.metrics.keys() | evaluation.skipped.keys()
    given = [metric for metric in SHOWN if metric.name in names]
    return {
        group.capitalize(): [_line(evaluation, metric) for metric in given if metric.group == group]
        for group in dict.fromkeys(metric.group for metric in SHOWN if metric.scorer)
    }


def _line(evaluation: Evaluation, metric: Metric) -> Line:
    name, title, meaning = metric.name, metric.title, metric.description
    if name in evaluation.skipped:
        return Line(title, meaning, [], False, evaluation.skipped[name])
    value, limit = evaluation.metrics[name], evaluation.limits.get(name)
    values = [
        value,
        *(scores.metrics.get(name) for scores in evaluation.yardsticks.values()),
        evaluation.metrics.get(f"{name}_ideal"),
        limit if metric.unit == COUNT else limit and min(limit, 1),
    ]
    figures = ["" if each is None else metric.unit.format(each) for each in values]
    return Line(title, meaning, figures, limit is not None and value > limit, None)
