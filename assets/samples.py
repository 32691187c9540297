import dagster as dg

from assets.common import ON_GPU_QUEUE, Bench, result, stage_asset
from assets.metadata import describe_table
from tabunite.bench import chain
from tabunite.bench.results import views
from tabunite.bench.steps.filenames import SAMPLE
from tabunite.bench.suite import Suite


def samples_asset(suite: Suite, trials: list[chain.Trial]) -> dg.AssetsDefinition:
    @stage_asset([chain.sample(trial) for trial in trials], kinds={"parquet"}, op_tags=ON_GPU_QUEUE)
    def samples(bench: Bench) -> dg.MaterializeResult:
        """Synthetic tables, each with as many rows as the training table."""
        artifacts = [bench.store.get(chain.sample(trial)) for trial in bench.trials(suite, trials[0])]
        dataset, first = trials[0].dataset, artifacts[0].folder / SAMPLE
        views.add_table(bench.store.home, f"{dataset.name}_{trials[0].model}", first)
        # A sample of a private table has yet to pass the gate, and a control's is made of real cells.
        table = describe_table(first, with_rows=not dataset.is_private)
        return result(artifacts, {"samples": len(artifacts)} | table)

    return samples
