"""A suite as Dagster definitions: one group of assets a data set, and the leaderboard over all of them."""

import dagster as dg

from assets.census_synthetic import derived_asset
from assets.checkpoints import checkpoint_asset
from assets.common import Bench, key_of
from assets.encoded import encoded_asset
from assets.leaderboard import leaderboard_asset
from assets.metrics import metrics_asset
from assets.raw import raw_asset
from assets.reports import report_asset
from assets.samples import samples_asset
from assets.splits import split_asset
from assets.vsa_tables import vsa_table_asset
from tabunite.store import chain
from tabunite.store.cache import Step
from tabunite.store.suite import Suite


def build_definitions(suite: Suite) -> dg.Definitions:
    assets, metrics, reports, firsts = [], [], [], []
    for entry in suite.datasets:
        dataset = entry.dataset()
        assets += [raw_asset(dataset), split_asset(dataset)]
        if dataset.derivation:
            assets.append(derived_asset(dataset))
        encodings: dict[dg.AssetKey, Step] = {}
        for model in dict.fromkeys(each.name for each in suite.models):
            trials = chain.trials(suite, dataset, model)
            firsts.append(trials[0])
            encodings |= {key_of(step): step for step in map(chain.encoded, trials)}
            assets += [checkpoint_asset(suite, trials), samples_asset(suite, trials)]
            metrics.append(metrics_asset(suite, trials))
            reports.append(report_asset(suite, trials))
        assets += map(encoded_asset, encodings.values())
    assets += [*metrics, leaderboard_asset(suite, metrics)]
    assets += [vsa_table_asset(name, suite, firsts, metrics) for name in dict.fromkeys(suite.vsa_tables)]
    selection = dg.AssetSelection.assets(*assets, *(reports if suite.report else []))
    return dg.Definitions(
        assets=[*assets, *reports],
        jobs=[dg.define_asset_job("bench", selection, description="What `tabunite bench` runs.")],
        resources={"bench": Bench()},
        # One training takes every core, and a process for each step would cost seconds even on a cache hit.
        executor=dg.in_process_executor,
    )
