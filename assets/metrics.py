from collections import defaultdict
from statistics import fmean

import dagster as dg

from assets.common import Bench, key_of, result, stage_asset
from tabunite.bench import chain
from tabunite.bench.cache.home import Home
from tabunite.bench.results import history
from tabunite.bench.results.regressions import compare_with_earlier
from tabunite.bench.suite import Suite
from tabunite.metrics.gate import CHECKS, Outcome, worst

_NO_DROP = "no_drop"


def metrics_asset(suite: Suite, trials: list[chain.Trial]) -> dg.AssetsDefinition:
    steps = [chain.metrics(trial) for trial in trials]
    wanted = {name for trial in trials for name in trial.metrics or ()}
    has_usual_scores = any(trial.metrics is None for trial in trials)
    # A check on scores that the suite leaves out would pass for no reason.
    checks = {name: scores for name, scores in CHECKS.items() if has_usual_scores or scores.keys() & wanted}
    descriptions = {name: f"Limits on: {', '.join(scores.values())}." for name, scores in checks.items()}
    descriptions[_NO_DROP] = "No score fell by more than the seeds' spread allows."
    # Not blocking: a table that fails the gate belongs on the leaderboard, and `real` fails by design.
    specs = [
        dg.AssetCheckSpec(name, asset=key_of(steps[0]), description=description, blocking=False)
        for name, description in descriptions.items()
    ]

    @stage_asset(steps, check_specs=specs)
    def metrics(bench: Bench) -> dg.MaterializeResult:
        """Every score of every sample, entered in the history. The figures shown are means."""
        scored = [history.score(bench.store, trial) for trial in bench.trials(suite, trials[0])]
        history.record(bench.store, scored)
        skipped = {name: why for each in scored for name, why in each.artifact.notes["skipped"].items()}
        metadata = _means(scored) | ({"skipped": skipped} if skipped else {})
        verdicts = [*(_check(name, scored) for name in checks), _drop_check(bench.store.home, scored)]
        return result([each.artifact for each in scored], metadata, verdicts)

    return metrics


def _means(scored: list[history.Scored]) -> dict[str, float]:
    values = defaultdict(list)
    for each in scored:
        for metric, value in each.metrics.items():
            values[metric].append(value)
    return {metric: fmean(found) for metric, found in values.items()}


def _check(name: str, scored: list[history.Scored]) -> dg.AssetCheckResult:
    """Passes only if every sample does. A check has no third state, so an untested one is a warning."""
    checks = [check for each in scored for check in each.checks if check.name == name]
    shown = worst(checks)
    is_error = shown.outcome != Outcome.untested and not scored[0].trial.spec.is_control
    return dg.AssetCheckResult(
        check_name=name,
        passed=shown.outcome == Outcome.passed,
        severity=dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
        metadata={
            "outcome": str(shown.outcome),
            "detail": shown.detail,
            "failed_samples": sum(not check.passed for check in checks),
        },
    )


def _drop_check(home: Home, scored: list[history.Scored]) -> dg.AssetCheckResult:
    changes = compare_with_earlier(home, [each.trial for each in scored])
    drops = [str(change) for change in changes if change.is_drop]
    unjudged = "not judged: that takes earlier scores from two seeds or more"
    return dg.AssetCheckResult(
        check_name=_NO_DROP,
        passed=not drops,
        severity=dg.AssetCheckSeverity.WARN,
        metadata={"detail": "; ".join(drops or map(str, changes)) or unjudged},
    )
