"""Pass or fail, from the flat metrics alone, so that cached scores can be judged without loading a table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from tabunite.errors import TabUniteError, unknown_name
from tabunite.metrics.registry import REGISTRY, SHARE

STANDARD_ERRORS = 4  # many scores and columns are tested at once, and honest tables must pass them all

_GATES = {name: metric.gate for name, metric in REGISTRY.items() if metric.gate}
_IN_PLACE = sorted(_GATES.items(), key=lambda each: each[1].place)
THRESHOLDS = {name: gate.margin for name, gate in _GATES.items()}
CHECKS = {
    check: {name: gate.finding for name, gate in _IN_PLACE if gate.check == check}
    for check in dict.fromkeys(gate.check for gate in _GATES.values())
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
    unit = REGISTRY[score].unit
    return unit.format(min(value, 1) if unit == SHARE else value)
