from collections import defaultdict
from statistics import fmean

import dagster as dg

from assets.common import Bench, key_of, result, stage_asset
from tabunite.metrics.gate import CHECKS
from tabunite.store import chain, history
from tabunite.store.suite import Suite


def metrics_asset(suite: Suite, trials: list[chain.Trial]) -> dg.AssetsDefinition:
    steps = [chain.metrics(trial) for trial in trials]
    wanted = suite.metrics
    # A check on scores that the suite leaves out would pass for no reason.
    checks = {name: scores for name, scores in CHECKS.items() if not wanted or scores.keys() & wanted}
    # Not blocking: a table that fails the gate belongs on the leaderboard, and `real` fails by design.
    specs = [
        dg.AssetCheckSpec(
            name,
            asset=key_of(steps[0]),
            description=f"Limits on: {', '.join(scores.values())}.",
            blocking=False,
        )
        for name, scores in checks.items()
    ]

    @stage_asset(steps, check_specs=specs)
    def metrics(bench: Bench) -> dg.MaterializeResult:
        """Every score of every sample, entered in the history. The figures shown are means."""
        scored = [history.score(bench.store, trial) for trial in bench.trials(suite, trials[0])]
        history.record(bench.store, scored)
        skipped = {name: why for each in scored for name, why in each.artifact.notes["skipped"].items()}
        metadata = _means(scored) | ({"skipped": skipped} if skipped else {})
        return result([each.artifact for each in scored], metadata, [_check(name, scored) for name in checks])

    return metrics


def _means(scored: list[history.Scored]) -> dict[str, float]:
    values = defaultdict(list)
    for each in scored:
        for metric, value in each.metrics.items():
            values[metric].append(value)
    return {metric: fmean(found) for metric, found in values.items()}


def _check(name: str, scored: list[history.Scored]) -> dg.AssetCheckResult:
    """Passes only if every sample does."""
    checks = [check for each in scored for check in each.checks if check.name == name]
    failed = [check for check in checks if not check.passed]
    return dg.AssetCheckResult(
        check_name=name,
        passed=not failed,
        severity=dg.AssetCheckSeverity.WARN
        if scored[0].trial.spec.is_control
        else dg.AssetCheckSeverity.ERROR,
        metadata={"detail": (failed or checks)[0].detail, "failed_samples": len(failed)},
    )
