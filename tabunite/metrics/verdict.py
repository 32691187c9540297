"""An evaluation's outcome in a few plain sentences."""

from tabunite.metrics.gate import Check
from tabunite.metrics.registry import UTILITY_METRICS
from tabunite.metrics.results import Scores

_FAULTS = {
    "valid_values": "holds values that the real table does not allow",
    "no_copying": "copies real rows",
    "no_leak": "gives away something about the real rows",
}
_HARD_TO_TELL, _EASY_TO_TELL = 0.8, 0.4  # XGBoost C2ST, as a share of what real rows get


def verdict(scores: Scores, yardsticks: dict[str, Scores], checks: list[Check]) -> list[str]:
    """The headline first."""
    real = yardsticks["real"].metrics
    copies = any(check.name == "no_copying" and not check.passed for check in checks)
    sentences = [_headline(checks), _realism(scores, real, copies), _usefulness(scores, real)]
    if cells := scores.metrics.get("recurring_contacts"):
        sentences.insert(
            1, f"Look before sharing it: {cells:,.0f} cells hold real e-mail addresses or long numbers."
        )
    if "membership_auc" not in scores.metrics:
        sentences.append(
            "There is no score for utility, DCR share, membership or attribute inference, and no real-rows "
            f"yardstick ({scores.skipped['membership_auc']})."
        )
    return [sentence for sentence in sentences if sentence]


def _headline(checks: list[Check]) -> str:
    if faults := [_FAULTS[check.name] for check in checks if not check.passed]:
        return f"Failed: the synthetic table {', and '.join(faults)}."
    if all(check.complete for check in checks):
        return "Passed: valid values, and no sign of copying or of a leak."
    return "Passed the tests that could be run, but privacy was only partly tested."


def _realism(scores: Scores, real: dict[str, float], copies: bool) -> str | None:
    if (c2st := scores.metrics.get("c2st_xgboost")) is None:
        return None
    figures = f"XGBoost C2ST {c2st:.2f}" + (
        f", real rows {real['c2st_xgboost']:.2f}" if "c2st_xgboost" in real else ""
    )
    if copies:
        return f"Copied rows flatter every score of realism and utility ({figures})."
    # A holdout that differs from the training rows, as a later period does, must not lower the bar far.
    ceiling = max(real.get("c2st_xgboost", 1.0), _HARD_TO_TELL)
    if c2st >= _HARD_TO_TELL * ceiling:
        return f"A strong classifier can hardly tell its rows from real ones ({figures})."
    ease = "easily" if c2st < _EASY_TO_TELL * ceiling else "often"
    telling = ", ".join(list(scores.details["c2st_xgboost"])[:3])
    return f"A strong classifier {ease} tells its rows from real ones ({figures}), mostly by {telling}."


def _usefulness(scores: Scores, real: dict[str, float]) -> str | None:
    for name in UTILITY_METRICS:
        if name in scores.metrics and name in real:
            return (
                f"A model trained on it predicts {scores.details[name]['target']} with {name.upper()} "
                f"{scores.metrics[name]:,.3f}, against {real[name]:,.3f} when trained on the real rows."
            )
    return None
