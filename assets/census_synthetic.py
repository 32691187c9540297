import dagster as dg

from assets.common import Bench, result, stage_asset
from assets.metadata import describe_table
from tabunite.bench import chain
from tabunite.datasets.catalog import Dataset


def derived_asset(dataset: Dataset) -> dg.AssetsDefinition:
    @stage_asset([chain.derived(dataset)], kinds={"parquet"})
    def derived(bench: Bench) -> dg.MaterializeResult:
        """The table that is derived from the raw files, before it is split."""
        artifact = bench.store.get(chain.derived(dataset))
        (file,) = artifact.files
        return result([artifact], describe_table(artifact.folder / file, with_rows=not dataset.is_private))

    return derived
