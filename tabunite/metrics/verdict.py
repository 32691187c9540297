"""An evaluation's outcome in a few plain sentences."""

from typing import NamedTuple

from tabunite.metrics.gate import COUNTS, LEAST_TESTED, Check, Outcome, gaps, worst
from tabunite.metrics.registry import UTILITY_METRICS
from tabunite.metrics.results import Scores

_FAULTS = {
    "valid_values": "holds values that the real table does not allow",
    "no_copying": "copies real rows",
    "no_leak": "gives away something about the real rows",
    "self_check": "comes from a model that remembers real people",
}
_HARD_TO_TELL, _EASY_TO_TELL = 0.8, 0.4  # XGBoost C2ST, as a share of what real rows get
_DETECTORS = {  # and what each looks at
    "c2st_holdout": "rows",
    "c2st_xgboost": "rows",
    "c2st_tables": "rows",
    "c2st_aggregates": "parents with their children",
    "c2st_sequence": "histories",
}


class Realism(NamedTuple):
    level: str  # high, fair, low, or unknown
    sentences: list[str]


def verdict(scores: Scores, yardsticks: dict[str, Scores], checks: list[Check]) -> list[str]:
    """The headline first."""
    real = yardsticks["real"].metrics
    sentences = [_headline(checks, scores), *realism(scores, real, checks).sentences]
    if cells := scores.metrics.get("recurring_contacts"):
        sentences.insert(
            1, f"Look before sharing it: {cells:,.0f} cells hold real e-mail addresses or long numbers."
        )
    if "membership_auc" in scores.skipped:
        utility, yardstick = ("", "") if real else ("utility, ", ", and no real-rows yardstick")
        sentences.append(
            f"There is no score for {utility}DCR share, membership or attribute inference{yardstick} "
            f"({scores.skipped['membership_auc']})."
        )
    return sentences


def _headline(checks: list[Check], scores: Scores) -> str:
    if faults := [_FAULTS[check.name] for check in checks if not check.passed]:
        return f"Failed: the synthetic table {', and '.join(faults)}."
    if worst(checks).outcome == Outcome.passed:
        return "Passed: valid values, and no sign of copying or of a leak."
    reasons = dict.fromkeys(gap for check in checks for gap in gaps(check.name, scores.metrics))
    return f"Not fully tested: nothing failed, but privacy was only partly tested ({'; '.join(reasons)})."


def realism(scores: Scores, real: dict[str, float], checks: list[Check]) -> Realism:
    """Close fitting flatters one detector and a small holdout another, so the lowest is believed."""
    useful = _usefulness(scores, real)
    found = {name: scores.metrics[name] for name in _DETECTORS if name in scores.metrics}
    if "c2st_tables" in found:  # the published detector parts a person's rows, and then recognises the person
        found.pop("c2st_xgboost", None)
    if not found:
        return Realism("unknown", useful)
    leader = min(found, key=lambda name: found[name] / _ceiling(real, name))
    share = found[leader] / _ceiling(real, leader)
    figures = f"score {found[leader]:.2f} of 1" + (
        f"; real rows get {real[leader]:.2f}" if leader in real else ""
    )
    if any(check.name == "no_copying" and not check.passed for check in checks):
        flattered = f"Copied rows flatter every score of realism and utility ({figures})."
        return Realism("unknown", [flattered, *useful])
    if share >= _HARD_TO_TELL and any(scores.metrics.get(x, LEAST_TESTED) < LEAST_TESTED for x in COUNTS):
        return Realism(
            "unknown", [f"There are too few people for a classifier to learn from ({figures}).", *useful]
        )
    if share >= _HARD_TO_TELL:
        alike = f"A strong classifier can hardly tell it from the real data ({figures})."
        return Realism("high", [alike, *useful])
    level, ease = ("low", "easily") if share < _EASY_TO_TELL else ("fair", "often")
    table, uses = scores.places.get(leader), scores.details[leader]
    telling = ", ".join(list(uses[table]["uses"] if table else uses)[:3]) + (f" in {table}" if table else "")
    apart = f"A strong classifier {ease} tells its {_DETECTORS[leader]} from real ones ({figures})"
    return Realism(level, [f"{apart}, mostly by {telling}.", *useful])


def _ceiling(real: dict[str, float], detector: str) -> float:
    """A holdout that differs from the training rows, as a later period does, must not lower the bar far."""
    return max(real.get(detector, 1.0), _HARD_TO_TELL)


def _usefulness(scores: Scores, real: dict[str, float]) -> list[str]:
    return [
        f"A model trained on it predicts {scores.details[name]['target']} with {name.upper()} "
        f"{scores.metrics[name]:,.3f}, against {real[name]:,.3f} when trained on the real rows."
        for name in UTILITY_METRICS
        if name in scores.metrics and name in real
    ]
