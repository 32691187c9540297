"""A suite as Dagster definitions: one group of assets a data set, and the results over all of them."""

import dagster as dg

from assets.census_synthetic import derived_asset
from assets.checkpoints import checkpoint_asset
from assets.common import Bench, key_of
from assets.encoded import encoded_asset
from assets.keys import keys_asset
from assets.leaderboard import leaderboard_asset
from assets.metrics import metrics_asset
from assets.paper_reports import paper_report_asset
from assets.raw import raw_asset
from assets.reports import report_asset
from assets.samples import samples_asset
from assets.splits import split_asset
from assets.vsa_tables import vsa_table_asset
from pipelines.executors import chosen_executor
from pipelines.unattended import file_sensors, rebenchmark_schedule, results_sensor
from tabunite.bench import chain
from tabunite.bench.launching import chosen_suite
from tabunite.bench.suite import Suite


def build_definitions(suite: Suite) -> dg.Definitions:
    groups = chain.trial_groups(suite)
    firsts = [trials[0] for trials in groups]
    datasets = {first.dataset.name: first.dataset for first in firsts}.values()
    steps = {key_of(step): step for trials in groups for x in trials for step in chain.sample(x).lineage()}
    trained = [trials for trials in groups if key_of(chain.checkpoint(trials[0])) in steps]
    metrics = [metrics_asset(suite, trials) for trials in groups]
    reports = [report_asset(suite, trials) for trials in groups]
    results = [
        leaderboard_asset(suite, metrics),
        *(vsa_table_asset(name, suite, firsts, metrics) for name in dict.fromkeys(suite.vsa_tables)),
        *(paper_report_asset(name, suite, firsts, metrics) for name in dict.fromkeys(suite.paper_reports)),
    ]
    assets = [
        *(stage(dataset) for dataset in datasets for stage in (raw_asset, split_asset)),
        *(derived_asset(dataset) for dataset in datasets if dataset.derivation),
        *(encoded_asset(step) for step in steps.values() if step.stage == "encoded"),
        *(keys_asset(step) for step in steps.values() if step.stage == "keys"),
        *(checkpoint_asset(suite, trials) for trials in trained),
        *(samples_asset(suite, trials) for trials in groups),
        *metrics,
        *results,
    ]
    selection = dg.AssetSelection.assets(*assets, *(reports if suite.report else []))
    bench_job = dg.define_asset_job("bench", selection, description="What `tabunite bench` runs.")
    results_job = dg.define_asset_job(
        "results",
        results,
        description="The leaderboard and the papers' tables from the scores there are. Trains nothing.",
        executor_def=dg.in_process_executor,
    )
    return dg.Definitions(
        assets=[*assets, *reports],
        jobs=[bench_job, results_job],
        schedules=[rebenchmark_schedule(suite, bench_job)],
        sensors=[results_sensor(results_job), *file_sensors(suite, bench_job)],
        resources={"bench": Bench()},
        executor=chosen_executor(),
    )


def definitions_of(chosen: str) -> dg.Definitions:
    """For a process that is handed `launching.choice()`."""
    return build_definitions(chosen_suite(chosen))
