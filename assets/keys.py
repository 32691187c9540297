import dagster as dg

from assets.common import Bench, result, stage_asset
from assets.metadata import table
from tabunite.bench.cache.store import Step


def keys_asset(step: Step) -> dg.AssetsDefinition:
    @stage_asset([step])
    def keys(bench: Bench) -> dg.MaterializeResult:
        """How the tables hang together, and whose rows they are."""
        artifact = bench.store.get(step)
        return result([artifact], {"tables": table(artifact.notes["tables"])})

    return keys
