import dagster as dg

from assets.common import Bench, result, stage_asset
from assets.metadata import describe_table
from tabunite.bench import chain
from tabunite.bench.results import views
from tabunite.bench.steps.filenames import TEST, TRAIN
from tabunite.datasets.catalog import Dataset


def split_asset(dataset: Dataset) -> dg.AssetsDefinition:
    @stage_asset([chain.split(dataset)], kinds={"parquet"})
    def split(bench: Bench) -> dg.MaterializeResult:
        """Train and test rows. Only the scores read the test rows."""
        artifact = bench.store.get(chain.split(dataset))
        views.add_table(bench.store.home, f"{dataset.name}_train", artifact.folder / TRAIN)
        views.add_table(bench.store.home, f"{dataset.name}_test", artifact.folder / TEST)
        table = describe_table(artifact.folder / TRAIN, with_rows=not dataset.is_private)
        return result([artifact], artifact.notes | table)

    return split
