"""Pass or fail, from the flat metrics alone, so that cached scores can be judged without loading a table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from tabunite.errors import TabUniteError, unknown_name

STANDARD_ERRORS = 4  # many scores and columns are tested at once, and honest tables must pass them all

# How far above its ideal a score may lie, besides sampling noise.
THRESHOLDS = {
    "invalid_share": 0.005,
    "copied_share": 0.002,
    "matched_count_share": 0.05,
    "near_copy_share": 0.03,
    "personal_share": 0.001,
    "real_contacts": 0.0,
    "dcr_share": 0.05,
    "membership_auc": 0.05,
    "membership_tpr": 0.02,
    "attribute_advantage": 0.05,
}
CHECKS = {
    "valid_values": {"invalid_share": "invalid cells in the worst column"},
    "no_copying": {
        "copied_share": "rows copied whole",
        "near_copy_share": "near copies",
        "matched_count_share": "repeating real rows that repeat exactly as often",
    },
    "no_leak": {
        "personal_share": "real personal values",
        "real_contacts": "real e-mail addresses and long numbers",
        "membership_auc": "membership AUC",
        "membership_tpr": "training rows caught at 1% false alarms",
        "dcr_share": "rows nearer to train than to holdout",
        "attribute_advantage": "advantage in guessing a hidden column",
    },
}


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str
    complete: bool = True  # False when the scores at hand allow only a part of the check


def check_gate(metrics: Mapping[str, float], thresholds: Mapping[str, float] | None = None) -> list[Check]:
    """Judge the scores; `thresholds` replaces entries of `THRESHOLDS`."""
    allowed = limits(metrics, thresholds)
    return [_check(name, metrics, allowed) for name in CHECKS]


def limits(metrics: Mapping[str, float], thresholds: Mapping[str, float] | None = None) -> dict[str, float]:
    """The highest value that passes, for each gated score that was measured."""
    margins = resolve_thresholds(thresholds)
    allowed = {
        name: metrics.get(f"{name}_ideal", 0) + margin + STANDARD_ERRORS * metrics.get(f"{name}_noise", 0)
        for name, margin in margins.items()
        if name in metrics
    }
    if "dcr_share" in allowed:
        allowed["dcr_share"] += metrics.get("dcr_tie_share", 0) * max(0.5 - metrics["dcr_share_ideal"], 0)
    return allowed


def resolve_thresholds(thresholds: Mapping[str, float] | None) -> dict[str, float]:
    for name, margin in (thresholds or {}).items():
        if name not in THRESHOLDS:
            raise unknown_name("threshold", name, THRESHOLDS)
        if not 0 <= margin < math.inf:
            raise TabUniteError(f"the threshold of {name} must be a number from 0 up, not {margin}")
    return THRESHOLDS | dict(thresholds or {})


def _check(name: str, metrics: Mapping[str, float], allowed: Mapping[str, float]) -> Check:
    measured = [score for score in CHECKS[name] if score in allowed]
    failed = [score for score in measured if not metrics[score] <= allowed[score]]
    findings = [
        f"{CHECKS[name][score]} {_shown(score, metrics[score])} (limit {_shown(score, allowed[score])})"
        for score in failed or measured
    ]
    gap = None if failed else _gap(name, measured, metrics, allowed)
    return Check(name, not failed, "; ".join([*findings, gap] if gap else findings), complete=gap is None)


def _gap(
    name: str, measured: list[str], metrics: Mapping[str, float], allowed: Mapping[str, float]
) -> str | None:
    if name == "no_leak" and (cells := metrics.get("recurring_contacts")):
        return f"{cells:,.0f} cells hold real contacts, but so would fresh real rows: check them"
    if name == "no_leak" and "membership_auc" not in measured:
        return "membership was not tested, which needs holdout rows"
    if not measured:
        return "not measured"
    if all(allowed[score] >= 1 for score in measured):
        return "the real rows are so few, or repeat so often, that no table could fail"
    return None


def _shown(score: str, value: float) -> str:
    if score == "real_contacts":
        return f"{value:,.0f}"
    return f"{value:.3f}" if score == "membership_auc" else f"{min(value, 1):.1%}"
