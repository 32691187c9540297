import dagster as dg

from assets.common import Bench, result, stage_asset
from tabunite.bench import chain
from tabunite.bench.steps.filenames import REPORT
from tabunite.bench.suite import Suite


def report_asset(suite: Suite, trials: list[chain.Trial]) -> dg.AssetsDefinition:
    @stage_asset([chain.report(trials[0])])
    def report(bench: Bench) -> dg.MaterializeResult:
        """The self-contained HTML report on the model's first sample."""
        first = bench.trials(suite, trials[0])[0]
        artifact = bench.store.get(chain.report(first))
        link = bench.store.home.link(
            "reports", f"{first.dataset.name}.{first.model}.html", artifact.folder / REPORT
        )
        return result([artifact], {"report": dg.MetadataValue.path(link)})

    return report
