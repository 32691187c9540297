from collections.abc import Iterable

import dagster as dg

from assets.common import Bench
from assets.metadata import table
from tabunite.bench import chain
from tabunite.bench.cache.fingerprints import fingerprint
from tabunite.bench.papers.markdown import escape, markdown_table
from tabunite.bench.papers.vsa_tables import TABLES, build_table
from tabunite.bench.results.history import read_scores
from tabunite.bench.suite import Suite
from tabunite.files import write_text


def vsa_table_asset(
    name: str, suite: Suite, firsts: list[chain.Trial], metrics: Iterable[dg.AssetsDefinition]
) -> dg.AssetsDefinition:
    """`firsts` holds one trial of each model on each data set."""
    title, key = f"Table {name}: {TABLES[name].title}", f"vsa_table_{name.lower()}"

    @dg.asset(key=key, group_name="results", deps=metrics, description=f"The VSA+GAN paper's {title}.")
    def vsa_table(bench: Bench) -> dg.MaterializeResult:
        trials = [trial for first in firsts for trial in bench.trials(suite, first)]
        found = [(trial, bench.store.find(chain.metrics(trial))) for trial in trials]
        rows = build_table(TABLES[name], [(trial, read_scores(scores)) for trial, scores in found if scores])
        gaps = ", ".join(
            dict.fromkeys(f"{trial.model} on {trial.dataset.name}" for trial, scores in found if not scores)
        )
        path = bench.store.home.folder("reports") / f"{key}.md"
        body = (
            markdown_table(rows) if rows else "This run has no pair of models with the scores to compare.\n"
        )
        write_text(
            path, f"# {title}\n\n{body}" + (f"\nFailed, and left out: {escape(gaps)}.\n" if gaps else "")
        )
        return dg.MaterializeResult(
            metadata={"report": dg.MetadataValue.path(path)}
            | ({title: table(rows)} if rows else {})
            | ({"failed": gaps} if gaps else {}),
            data_version=dg.DataVersion(fingerprint([rows, gaps])),
        )

    return vsa_table
