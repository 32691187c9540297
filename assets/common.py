"""What all assets share: their keys, the resource that reaches the store, and how they report."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import dagster as dg
from pydantic import Field, PrivateAttr

from assets.pipes import launch
from tabunite.bench import chain
from tabunite.bench.cache.artifacts import Artifact
from tabunite.bench.cache.fingerprints import Code, fingerprint
from tabunite.bench.cache.home import IN_USE, Home
from tabunite.bench.cache.store import Step, Store
from tabunite.bench.names import identifier
from tabunite.bench.suite import Suite
from tabunite.environment import variables

SCHEDULED = "scheduled"  # the tag of a run that the schedule started, and the lock that it shares
ON_GPU_QUEUE = {"dagster-celery/queue": "gpu"}
_CODE = Code(memory=variables().home / "code.json")


class Bench(dg.ConfigurableResource):
    """The store, and what one run may change about the suite without changing the graph."""

    effort: str | None = Field(
        default=None, description="quick, normal, high or paper; by default the suite's"
    )
    seeds: list[int] | None = Field(default=None, description="one training for each; by default the suite's")
    samples: int | None = Field(default=None, description="samples of each training; by default the suite's")
    extra_seed: int | None = Field(default=None, description="one more training of each model")
    _store: Store = PrivateAttr()

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator["Bench"]:
        home, run = Home.open(), context.run
        self._store = Store(home, run.run_id if run else None, _CODE, launch)
        with ExitStack() as held:
            held.enter_context(home.sharing(IN_USE))
            if run and SCHEDULED in run.tags:
                held.enter_context(home.sharing(SCHEDULED))
            held.callback(self._store.flush)
            yield self

    @property
    def store(self) -> Store:
        return self._store

    def trials(self, suite: Suite, trial: chain.Trial) -> list[chain.Trial]:
        """This run's trials of the same model on the same data set."""
        options = {"effort": self.effort, "seeds": self.seeds, "samples": self.samples}
        given = {name: value for name, value in options.items() if value is not None}
        suite = suite.overridden(given)
        if self.extra_seed is not None:
            suite = suite.with_extra_seed(self.extra_seed)
        return chain.trials(suite, trial.dataset, trial.model)


def key_of(step: Step) -> dg.AssetKey:
    about = step.about
    if step.stage == "derived":
        return dg.AssetKey([identifier(about["dataset"])] * 2)
    variant = about.get("model") or ("encoding" in about and f"{about['encoding']}_{about['policy']}")
    name = f"{step.stage}_{variant}" if variant else step.stage
    return dg.AssetKey([identifier(about["dataset"]), identifier(name)])


def stage_asset(steps: Sequence[Step], **options: Any) -> Callable[[Callable[..., Any]], dg.AssetsDefinition]:
    """`@asset` for steps that share a key, with the dependencies and code version that they imply."""
    key = key_of(steps[0])
    decorator: Any = dg.asset(
        key=key,
        group_name=key.path[0],
        deps=sorted({key_of(_nearest_input(step)) for step in steps if step.inputs}),
        code_version=fingerprint([[_CODE.fingerprint(step.modules), step.settings] for step in steps])[:12],
        **options,
    )
    return decorator


def _nearest_input(step: Step) -> Step:
    """A step's other inputs lie upstream of this one, and edges to them would only clutter the graph."""
    return max((source for source, _ in step.inputs.values()), key=lambda source: len(list(source.lineage())))


def result(
    artifacts: Iterable[Artifact], metadata: dict[str, Any], checks: Sequence[dg.AssetCheckResult] = ()
) -> dg.MaterializeResult:
    """A cache hit reports the same data version as the run that computed it.

    It carries no value: files travel through the store, so Dagster's pickling IO manager is never called.
    """
    distinct = list({artifact.key: artifact for artifact in artifacts}.values())
    common = {
        "status": "cached" if all(artifact.cached for artifact in distinct) else "computed",
        "compute_seconds": round(sum(artifact.seconds for artifact in distinct), 2),
        "path": dg.MetadataValue.path(distinct[0].folder),
    }
    version = dg.DataVersion(fingerprint([artifact.digest() for artifact in distinct]))
    return dg.MaterializeResult(metadata=common | metadata, data_version=version, check_results=checks)
