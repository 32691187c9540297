import dagster as dg

from assets.common import ON_GPU_QUEUE, Bench, result, stage_asset
from assets.metadata import loss_curve
from tabunite.bench import chain
from tabunite.bench.suite import Suite


def checkpoint_asset(suite: Suite, trials: list[chain.Trial]) -> dg.AssetsDefinition:
    @stage_asset([chain.checkpoint(trial) for trial in trials], op_tags=ON_GPU_QUEUE)
    def checkpoint(bench: Bench) -> dg.MaterializeResult:
        """The trained model, once for each seed. The figures shown are the first seed's."""
        artifacts = [bench.store.get(chain.checkpoint(trial)) for trial in bench.trials(suite, trials[0])]
        notes = dict(artifacts[0].notes)
        if curve := notes.pop("curve", None):
            notes |= {"final_loss": curve[-1][1], "loss_curve": loss_curve(curve)}
        return result(artifacts, notes)

    return checkpoint
