import dagster as dg

from assets.common import Bench, result, stage_asset
from tabunite.bench.cache.store import Step


def encoded_asset(step: Step) -> dg.AssetsDefinition:
    @stage_asset([step])
    def encoded(bench: Bench) -> dg.MaterializeResult:
        """The training rows as tensors, shared by all models on this encoding and policy."""
        artifact = bench.store.get(step)
        return result([artifact], artifact.notes)

    return encoded
