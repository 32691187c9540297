"""What a suite's next run would compute, and why."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

from tabunite.bench import chain
from tabunite.bench.cache.artifacts import RESUME, Artifact, read_artifact
from tabunite.bench.cache.fingerprints import fingerprint
from tabunite.bench.cache.store import Step, Store
from tabunite.bench.results import database
from tabunite.bench.suite import Suite

_REASON_WIDTH = 200


@dataclass(frozen=True)
class Standing:
    step: Step
    state: str  # fresh, stale, waiting (for a stale input), missing or failed
    why: str = ""


def steps_of(suite: Suite) -> Iterator[Step]:
    """Each step once, after those that it reads."""
    seen = set()
    for group in chain.trial_groups(suite):
        last_steps = [*map(chain.metrics, group), *([chain.report(group[0])] if suite.report else [])]
        for step in (step for last in last_steps for step in last.lineage()):
            if (identity := fingerprint([step.stage, step.about])) not in seen:
                seen.add(identity)
                yield step


def standings(store: Store, suite: Suite) -> list[Standing]:
    with database.in_memory(store.home) as connection:
        latest_first = database.as_records(connection.sql("FROM runs ORDER BY created_at DESC"))
    attempts: dict[tuple[str, str, str | None], list[dict[str, Any]]] = {}
    for run in latest_first:
        attempts.setdefault((run["stage"], run["dataset"], run["model"]), []).append(run)
    return [
        _standing(store, step, attempts.get((step.stage, step.about["dataset"], step.about.get("model")), []))
        for step in steps_of(suite)
    ]


def _standing(store: Store, step: Step, runs: list[dict[str, Any]]) -> Standing:
    if store.find(step):
        return Standing(step, "fresh")
    if absent := [path for path in step.files.values() if not path.exists()]:
        return Standing(step, "stale", f"{absent[0]} is gone")
    # Runs under other settings count as this step's past, so that the change can be named.
    fixed = {column: value for column, value in step.about.items() if column not in ("settings", "effort")}
    runs = [run for run in runs if fixed.items() <= run.items()]
    sources = store.find_sources(step)
    if waited_for := [source for name, (source, _) in step.inputs.items() if name not in sources]:
        return Standing(step, "waiting" if runs else "missing", f"after {waited_for[0].stage}")
    key = store.key(step, sources)
    folder = store.folder(step, key)
    resumes = "; it will resume" if folder.with_suffix(RESUME).exists() else ""
    if same := next((run for run in runs if run["run_key"] == key), None):
        if same["failure"]:
            return Standing(step, "failed", shorten(same["failure"], _REASON_WIDTH) + resumes)
        faults = artifact.faults() if (artifact := read_artifact(folder)) else []
        outside = [path for path in faults if path.parent != folder]
        return Standing(step, "stale", f"{outside[0]} changed" if outside else "deleted or damaged")
    earlier = (read_artifact(store.folder(step, run["run_key"])) for run in runs if not run["failure"])
    if last := next(filter(None, earlier), None):
        return Standing(step, "stale", _differences(last, store.ingredients(step, sources)) + resumes)
    return Standing(step, "missing", ("interrupted" if resumes else "not computed yet") + resumes)


def _differences(last: Artifact, ingredients: Mapping[str, Mapping[str, Any]]) -> str:
    changes = []
    for kind, then in last.ingredients.items():
        now = ingredients[kind]
        names = [
            name
            for name in sorted({*then, *now})
            if fingerprint(then.get(name)) != fingerprint(now.get(name))
        ]
        changes += [f"{kind} changed: {', '.join(names)}"] if names else []
    return shorten("; ".join(changes), _REASON_WIDTH) or "made by an earlier release"
