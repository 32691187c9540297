import dagster as dg

from assets.common import Bench, result, stage_asset
from tabunite.bench import chain
from tabunite.datasets.catalog import Dataset


def raw_asset(dataset: Dataset) -> dg.AssetsDefinition:
    @stage_asset([chain.raw(dataset)])
    def raw(bench: Bench) -> dg.MaterializeResult:
        """The publisher's files, checked by hash, or a snapshot of your own."""
        artifact = bench.store.get(chain.raw(dataset))
        credit = {"credit": dataset.credit} if dataset.credit else {}
        return result([artifact], artifact.notes | credit | {"sha256": artifact.files})

    return raw
