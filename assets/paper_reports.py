from collections.abc import Iterable

import dagster as dg

from assets.common import Bench, result
from assets.metadata import picture, table
from tabunite.bench import chain
from tabunite.bench.papers.gathering import report_step
from tabunite.bench.papers.specs import SPECS
from tabunite.bench.results import database, views
from tabunite.bench.suite import Suite


def paper_report_asset(
    name: str, suite: Suite, firsts: list[chain.Trial], metrics: Iterable[dg.AssetsDefinition]
) -> dg.AssetsDefinition:
    """`firsts` holds one trial of each model on each data set."""
    description = f"{SPECS[name].title}."

    @dg.asset(key=name, group_name="results", deps=metrics, description=description, kinds={"parquet"})
    def paper_report(bench: Bench) -> dg.MaterializeResult:
        store, home = bench.store, bench.store.home
        trials = [trial for first in firsts for trial in bench.trials(suite, first)]
        artifact = store.get(report_step(store, name, trials))
        links = {file: home.link("reports/paper", file, artifact.folder / file) for file in artifact.files}
        # The cached file, not its link: a view notices a new file by the name of its folder.
        views.add_table(home, name, artifact.folder / f"{name}.parquet")
        database.refresh(home)
        metadata = {
            "report": dg.MetadataValue.path(links[f"{name}.md"]),
            "picture": picture(links[f"{name}.png"]),
            "notes": " ".join(artifact.notes["notes"]),
        }
        return result(
            [artifact], metadata | {title: table(rows) for title, rows in artifact.notes["panels"].items()}
        )

    return paper_report
