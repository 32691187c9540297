import dagster as dg

from assets.common import ON_GPU_QUEUE, Bench, result, stage_asset
from assets.metadata import show_rows
from tabunite.bench import chain
from tabunite.bench.steps.filenames import SAMPLE
from tabunite.bench.suite import Suite


def samples_asset(suite: Suite, trials: list[chain.Trial]) -> dg.AssetsDefinition:
    @stage_asset([chain.sample(trial) for trial in trials], kinds={"parquet"}, op_tags=ON_GPU_QUEUE)
    def samples(bench: Bench) -> dg.MaterializeResult:
        """Synthetic tables, each with as many rows as the training table."""
        artifacts = [bench.store.get(chain.sample(trial)) for trial in bench.trials(suite, trials[0])]
        table = show_rows(bench.store.home, trials[0].dataset, trials[0].model, artifacts[0].folder / SAMPLE)
        return result(artifacts, {"samples": len(artifacts)} | table)

    return samples
