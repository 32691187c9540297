"""An evaluation's outcome in a few plain sentences."""

from tabunite.metrics.gate import Check, Outcome, gaps, worst
from tabunite.metrics.registry import UTILITY_METRICS
from tabunite.metrics.results import Scores

_FAULTS = {
    "valid_values": "holds values that the real table does not allow",
    "no_copying": "copies real rows",
    "no_leak": "gives away something about the real rows",
    "self_check": "comes from a model that remembers real people",
}
_HARD_TO_TELL, _EASY_TO_TELL = 0.8, 0.4  # XGBoost C2ST, as a share of what real rows get


def verdict(scores: Scores, yardsticks: dict[str, Scores], checks: list[Check]) -> list[str]:
    """The headline first."""
    real = yardsticks["real"].metrics
    copies = any(check.name == "no_copying" and not check.passed for check in checks)
    sentences = [_headline(checks, scores), _realism(scores, real, copies), _usefulness(scores, real)]
    if cells := scores.metrics.get("recurring_contacts"):
        sentences.insert(
            1, f"Look before sharing it: {cells:,.0f} cells hold real e-mail addresses or long numbers."
        )
    if "membership_auc" not in scores.metrics:
        utility, yardstick = ("", "") if real else ("utility, ", ", and no real-rows yardstick")
        sentences.append(
            f"There is no score for {utility}DCR share, membership or attribute inference{yardstick} "
            f"({scores.skipped['membership_auc']})."
        )
    return [sentence for sentence in sentences if sentence]


def _headline(checks: list[Check], scores: Scores) -> str:
    if faults := [_FAULTS[check.name] for check in checks if not check.passed]:
        return f"Failed: the synthetic table {', and '.join(faults)}."
    if worst(checks).outcome == Outcome.passed:
        return "Passed: valid values, and no sign of copying or of a leak."
    reasons = dict.fromkeys(gap for check in checks for gap in gaps(check.name, scores.metrics))
    return f"Not fully tested: nothing failed, but privacy was only partly tested ({'; '.join(reasons)})."


def _realism(scores: Scores, real: dict[str, float], copies: bool) -> str | None:
    if (c2st := scores.metrics.get("c2st_xgboost")) is None:
        return None
    figures = f"XGBoost C2ST {c2st:.2f}" + (
        f", real rows {real['c2st_xgboost']:.2f}" if "c2st_xgboost" in real else ""
    )
    leader = "c2st_xgboost"
    if (fresh := scores.metrics.get("c2st_holdout")) is not None:
        figures = f"fresh-rows C2ST {fresh:.2f}; {figures}"
        # Close fitting flatters the one detector and a small holdout the other, so the lower is believed.
        if fresh / _ceiling(real, "c2st_holdout") < c2st / _ceiling(real, leader):
            leader, c2st = "c2st_holdout", fresh
    if copies:
        return f"Copied rows flatter every score of realism and utility ({figures})."
    ceiling = _ceiling(real, leader)
    if c2st >= _HARD_TO_TELL * ceiling:
        return f"A strong classifier can hardly tell its rows from real ones ({figures})."
    ease = "easily" if c2st < _EASY_TO_TELL * ceiling else "often"
    telling = ", ".join(list(scores.details[leader])[:3])
    return f"A strong classifier {ease} tells its rows from real ones ({figures}), mostly by {telling}."


def _ceiling(real: dict[str, float], detector: str) -> float:
    """A holdout that differs from the training rows, as a later period does, must not lower the bar far."""
    return max(real.get(detector, 1.0), _HARD_TO_TELL)


def _usefulness(scores: Scores, real: dict[str, float]) -> str | None:
    for name in UTILITY_METRICS:
        if name in scores.metrics and name in real:
            return (
                f"A model trained on it predicts {scores.details[name]['target']} with {name.upper()} "
                f"{scores.metrics[name]:,.3f}, against {real[name]:,.3f} when trained on the real rows."
            )
    return None
