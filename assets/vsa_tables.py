from collections.abc import Iterable

import dagster as dg

from assets.common import Bench
from assets.metadata import table
from tabunite.store import chain, history
from tabunite.store.fingerprints import fingerprint
from tabunite.store.home import write_text
from tabunite.store.suite import Suite
from tabunite.store.vsa_tables import TABLES, as_markdown, build_table


def vsa_table_asset(
    name: str, suite: Suite, firsts: list[chain.Trial], metrics: Iterable[dg.AssetsDefinition]
) -> dg.AssetsDefinition:
    """`firsts` holds one trial of each model on each data set."""
    title, key = f"Table {name}: {TABLES[name].title}", f"vsa_table_{name.lower()}"

    @dg.asset(key=key, group_name="results", deps=metrics, description=f"The VSA+GAN paper's {title}.")
    def vsa_table(bench: Bench) -> dg.MaterializeResult:
        trials = [trial for first in firsts for trial in bench.trials(suite, first)]
        rows = build_table(
            TABLES[name], [(trial, history.score(bench.store, trial).metrics) for trial in trials]
        )
        path = bench.store.home.folder("reports") / f"{key}.md"
        body = as_markdown(rows) if rows else "This run has no pair of models with the scores to compare.\n"
        write_text(path, f"# {title}\n\n{body}")
        return dg.MaterializeResult(
            metadata={"report": dg.MetadataValue.path(path)} | ({title: table(rows)} if rows else {}),
            data_version=dg.DataVersion(fingerprint(rows)),
        )

    return vsa_table
