"""Seeded tables for the tests of scores, gate and report."""

import numpy as np
import pandas as pd


def customers(rows, seed):
    """Numbers and labels that depend on each other. Two seeds give two honest samples."""
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 80, rows)
    plan = np.where(rng.random(rows) < age / 100, "premium", rng.choice(["basic", "family", "student"], rows))
    spend = np.exp(rng.normal(4 + age / 30, 0.3)).round(2)
    return pd.DataFrame(
        {
            "age": age,
            "spend": spend,
            "visits": (spend / 50 + rng.gamma(2, 1, rows)).round(3),
            "plan": plan,
            "region": rng.choice(["east", "north", "south", "west"], rows, p=[0.4, 0.3, 0.2, 0.1]),
            "churned": np.where(rng.random(rows) < np.where(plan == "premium", 0.1, 0.7), "yes", "no"),
        }
    )


def with_identity(frame, seed):
    numbers = seed * 100_000 + np.arange(len(frame))
    return frame.assign(customer_id=numbers, email=[f"person{number}@example.com" for number in numbers])


def shuffled(frame, seed=0):
    rng = np.random.default_rng(seed)
    return frame.apply(lambda column: rng.permutation(column.to_numpy()))


def drifted(frame):
    return frame.assign(spend=frame.spend * 1.3, region=frame.region.replace("west", "east"))


def noisy(frame, scale, seed=0):
    """Noise of `scale` standard deviations that keeps every value valid."""
    rng = np.random.default_rng(seed)
    return frame.assign(
        **{
            name: (column + rng.normal(0, scale * column.std(), len(frame))).clip(column.min(), column.max())
            for name, column in frame.select_dtypes("float").items()
        }
    )
