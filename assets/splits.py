import dagster as dg

from assets.common import Bench, result, stage_asset
from assets.metadata import show_rows
from tabunite.bench import chain
from tabunite.bench.steps.filenames import TEST, TRAIN
from tabunite.datasets.catalog import Dataset


def split_asset(dataset: Dataset) -> dg.AssetsDefinition:
    @stage_asset([chain.split(dataset)], kinds={"parquet"})
    def split(bench: Bench) -> dg.MaterializeResult:
        """Train and test rows. Only the scores read the test rows."""
        artifact = bench.store.get(chain.split(dataset))
        show_rows(bench.store.home, dataset, "test", artifact.folder / TEST)
        table = show_rows(bench.store.home, dataset, "train", artifact.folder / TRAIN)
        return result([artifact], artifact.notes | table)

    return split
