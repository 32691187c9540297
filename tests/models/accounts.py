"""A modelled table with spikes, ties, gaps and a rare label, and a quick fit of it."""

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from tabunite.models.registry import get_model
from tabunite.privacy.policy import SAFE
from tabunite.privacy.statistics import Statistics
from tabunite.training.context import Context
from tabunite.training.options import TrainOptions


def accounts(rows, seed):
    rng = np.random.default_rng(seed)
    tier = rng.choice(3, rows, p=[0.7, 0.29, 0.01])
    age = np.clip(rng.normal(35 + 12 * tier, 8), 18, 70).round()
    bill = rng.lognormal(5 + tier, 0.4).round(2)
    return pd.DataFrame(
        {
            "tier": pd.Categorical.from_codes(tier, ["basic", "plus", "gold"]),
            "age": age,
            "bill": bill,
            "paid": np.where(rng.random(rows) < 0.4, bill, (bill * rng.random(rows)).round(2)),
            "debt": np.where(rng.random(rows) < 0.6, 0, (age * rng.lognormal(0, 0.1, rows)).round(2)),
            "score": np.where(rng.random(rows) < 0.1 + 0.4 * (tier > 0), np.nan, rng.normal(size=rows)),
        }
    )


def fit(model, table, people=None, **settings):
    spec = get_model(model)
    encoder = spec.encoder_class().fit(table, Statistics(SAFE, people))
    options = TrainOptions("quick", settings=settings, context=Context(SAFE, people=people))
    return spec.generator_class().train(encoder, encoder.encode(table), options)


def distance(ours, theirs):
    return ks_2samp(ours.dropna(), theirs.dropna()).statistic
