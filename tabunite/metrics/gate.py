"""The verdict, from the flat metrics alone, so that cached scores can be judged without loading a table."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from tabunite.errors import TabUniteError, check_name
from tabunite.metrics.registry import REGISTRY, SHARE

LEAST_TESTED = 100  # real people, and synthetic rows
# A limit further than this above its ideal would let a grave fault through.
_WIDEST = {"copied_share": 0.2, "membership_auc": 0.3, "exposure_auc": 0.25, "person_exposure_auc": 0.25}
# Unique people who must not be able to hide among chance matches.
_MOST_PASTED, _MOST_PASTED_SHARE = 120, 0.05

_MEMBERSHIP = {"membership_auc", "exposure_auc", "person_membership_auc"}

_HOLD_OUT = "Give real rows that the generator never saw as `--holdout`, or use `tabunite synth --report`."
_MORE_PEOPLE = "Use more people's rows, or treat the result as you treat the real data."
_MORE_ROWS = f"Draw at least {LEAST_TESTED}, and test those."
_LOOK = "Look at those cells, and drop the column if they belong to real people."
# The counts that must reach `LEAST_TESTED`, with the next step if one does not.
COUNTS = {"real_people": _MORE_PEOPLE, "synthetic_rows": _MORE_ROWS, "synthetic_people": _MORE_ROWS}
_PRIVACY = ("no_copying", "no_leak")
_COUNTED_GAPS = {  # count: the checks that it leaves incomplete, why, and the next step
    "missing_columns": (
        ("valid_values", *_PRIVACY),
        "the synthetic table lacks {:,.0f} of the real columns",
        "Name them with `--drop` if they are meant to be left out.",
    ),
    "unknown_tables": (
        _PRIVACY,
        "{:,.0f} synthetic table(s) have no real table to be tested against",
        "Remove them, or give the real tables of the same names.",
    ),
    "small_tables": (
        _PRIVACY,
        f"{{:,.0f}} table(s) of other people have under {LEAST_TESTED} rows, too few to test",
        "Read those tables yourself, or leave them out.",
    ),
    **{
        f"recurring_{what}": (
            ("no_leak",),
            f"{{:,.0f}} cells hold real {what}, but so would fresh real rows: check them",
            _LOOK,
        )
        for what in ("contacts", "identifiers")
    },
}

_GATES = {name: metric.gate for name, metric in REGISTRY.items() if metric.gate}
_IN_PLACE = sorted(_GATES.items(), key=lambda each: each[1].place)
THRESHOLDS = {name: gate.margin for name, gate in _GATES.items()}
CHECKS = {
    check: {name: gate.finding for name, gate in _IN_PLACE if gate.check == check}
    for check in dict.fromkeys(gate.check for gate in _GATES.values())
}


class Outcome(StrEnum):
    failed = "failed"
    untested = "not fully tested"
    passed = "passed"


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool  # nothing that was measured is over its limit
    detail: str
    complete: bool = True  # False when the scores at hand allow only a part of the check

    @property
    def outcome(self) -> Outcome:
        return Outcome.failed if not self.passed else Outcome.passed if self.complete else Outcome.untested


def worst(checks: Iterable[Check]) -> Check:
    return min(checks, key=lambda check: list(Outcome).index(check.outcome))


def check_gate(
    metrics: Mapping[str, float],
    thresholds: Mapping[str, float] | None = None,
    places: Mapping[str, str] | None = None,
) -> list[Check]:
    """Judge the scores. `thresholds` replaces entries of `THRESHOLDS`; `places` names what is at fault."""
    allowed = limits(metrics, thresholds)
    return [_check(name, metrics, allowed, places or {}) for name in CHECKS]


def check_scores(name: str, metrics: Mapping[str, float]) -> Check:
    """One short verdict on privacy: only what failed, or why the tests were weak."""
    checks = [check for check in check_gate(metrics) if check.name != "valid_values"]
    if failed := [check.detail for check in checks if not check.passed]:
        return Check(name, False, "; ".join(failed))
    untested = dict.fromkeys(gap for check in checks for gap in gaps(check.name, metrics))
    return Check(name, True, "; ".join(untested), complete=not untested)


def limits(metrics: Mapping[str, float], thresholds: Mapping[str, float] | None = None) -> dict[str, float]:
    """The highest value that passes, for each gated score that was measured."""
    margins = resolve_thresholds(thresholds)
    allowed = {
        name: metrics.get(f"{name}_ideal", 0) + _leeway(name, margin, metrics)
        for name, margin in margins.items()
        if name in metrics
    }
    if "dcr_share" in allowed:
        allowed["dcr_share"] += metrics.get("dcr_tie_share", 0) * max(0.5 - metrics["dcr_share_ideal"], 0)
    return allowed


def _leeway(name: str, margin: float, metrics: Mapping[str, float]) -> float:
    noise = _GATES[name].errors * metrics.get(f"{name}_noise", 0)
    return margin + noise if _GATES[name].adds_up else max(margin, noise)


def resolve_thresholds(thresholds: Mapping[str, float] | None) -> dict[str, float]:
    for name, margin in (thresholds or {}).items():
        check_name("threshold", name, THRESHOLDS)
        if not 0 <= margin < math.inf:
            raise TabUniteError(f"the threshold of {name} must be a number from 0 up, not {margin}")
    return THRESHOLDS | dict(thresholds or {})


def _check(
    name: str, metrics: Mapping[str, float], allowed: Mapping[str, float], places: Mapping[str, str]
) -> Check:
    measured = [score for score in CHECKS[name] if score in allowed]
    failed = [score for score in measured if not metrics[score] <= allowed[score]]
    findings = [
        f"{CHECKS[name][score]} {shown(score, metrics[score])} (limit {shown(score, allowed[score])})"
        + (f" in {places[score]}" if failed and score in places else "")
        for score in failed or measured
    ]
    untested = {} if failed else gaps(name, metrics)
    return Check(name, not failed, "; ".join([*findings, *untested]), complete=not untested)


def gaps(name: str, metrics: Mapping[str, float]) -> dict[str, str]:
    """Why a check could not be made in full, each with the step that would complete it."""
    measured = [score for score in CHECKS[name] if score in metrics]
    found = {
        gap.format(count): step
        for key, (checks, gap, step) in _COUNTED_GAPS.items()
        if name in checks and (count := metrics.get(key))
    }
    if name == "no_leak" and not metrics.keys() & _MEMBERSHIP:
        return found | {"membership was not tested, which needs held-out people": _HOLD_OUT}
    if not measured:
        return found | {"not measured": "Run `tabunite evaluate`, which computes every score."}
    if name == "no_copying":
        found |= pasting_doubt(metrics)
    few = {
        f"{metrics[count]:,.0f} {count.replace('_', ' ')} are too few to test": step
        for count, step in COUNTS.items()
        if name != "valid_values" and metrics.get(count, LEAST_TESTED) < LEAST_TESTED
    }
    leeway = {score: _leeway(score, THRESHOLDS[score], metrics) for score in measured}
    if not few and any(leeway[score] > _WIDEST.get(score, math.inf) for score in measured):
        few[f"too few {'held-out ' if name == 'no_leak' else ''}people for a sharp test"] = _MORE_PEOPLE
    shares = [score for score in measured if REGISTRY[score].unit == SHARE]
    if not few and shares == measured and all(limits(metrics)[score] >= 1 for score in shares):
        few["the real rows are so few, or repeat so often, that no table could fail"] = _MORE_PEOPLE
    return found | few


def pasting_doubt(metrics: Mapping[str, float]) -> dict[str, str]:
    pasted, unique = metrics.get("possibly_pasted", 0), metrics.get("unique_people", 0)
    if not pasted or pasted < min(_MOST_PASTED, _MOST_PASTED_SHARE * unique):
        return {}
    doubt = (
        f"up to {pasted:,.0f} of {unique:,.0f} unique real rows may have been copied: "
        "the rows are too coarse to tell that from chance"
    )
    return {doubt: "Remove the rows that equal one real person's, as `tabunite synth` does, and test again."}


def shown(score: str, value: float) -> str:
    unit = REGISTRY[score].unit
    return unit.format(min(value, 1) if unit == SHARE else value)
