"""The table of scores beside their yardsticks, the same in the terminal and on the page."""

from dataclasses import dataclass

from tabunite.evaluation import Evaluation
from tabunite.metrics.gate import shown
from tabunite.metrics.registry import SHOWN, Metric

HEADINGS = ("Synthetic", "Real rows", "Shuffled", "Copy", "Ideal", "Limit")
GROUPS = ("fidelity", "related", "utility", "privacy")


@dataclass(frozen=True)
class Line:
    title: str
    meaning: str
    figures: list[str]  # under HEADINGS; none when the score was skipped
    failed: bool
    skipped: str | None
    place: str = ""  # the table or column that set it


def scorecard(evaluation: Evaluation) -> dict[str, list[Line]]:
    names = evaluation.metrics.keys() | evaluation.skipped.keys()
    given, limits = [metric for metric in SHOWN if metric.name in names], evaluation.limits
    return {
        group: [_line(evaluation, each, limits.get(each.name)) for each in given if each.group == group]
        for group in GROUPS
    }


def _line(evaluation: Evaluation, metric: Metric, limit: float | None) -> Line:
    name, title, meaning = metric.name, metric.title, metric.description
    if name not in evaluation.metrics:
        return Line(title, meaning, [], False, evaluation.skipped[name])
    value = evaluation.metrics[name]
    beside = (scores.metrics.get(name) for scores in evaluation.yardsticks.values())
    values = [value, *beside, evaluation.metrics.get(f"{name}_ideal"), limit]
    figures = ["" if each is None else shown(name, each) for each in values]
    if (accuracy := evaluation.metrics.get(f"{name}_accuracy")) is not None:
        meaning += f". The detector's accuracy is {accuracy:.2f}, and 0.5 is best"
    place = evaluation.scores.places.get(name, "") if value else ""
    return Line(title, meaning, figures, limit is not None and value > limit, None, place)
