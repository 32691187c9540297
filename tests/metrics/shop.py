"""Seeded related tables. Two seeds give two honest samples of people, who share one lookup."""

import numpy as np
import pandas as pd

CONFIG = {
    "person": "customers",
    "tables": {
        "regions": {"key": ["region_id"], "lookup": True},
        "customers": {
            "key": ["customer_id"],
            "references": [{"columns": ["region_id"], "table": "regions"}],
        },
        "orders": {
            "key": ["order_id"],
            "references": [{"columns": ["customer_id"], "table": "customers"}],
            "order": "day",
        },
        "lines": {"key": [], "unique": [], "references": [{"columns": ["order_id"], "table": "orders"}]},
    },
}


def shop(people, seed):
    """An order's total is the sum of its lines, and none precedes the day on which its customer joined."""
    rng = np.random.default_rng(seed)
    ids = seed * 10**8 + rng.choice(10**8, people, replace=False)
    joined = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, people), "D")
    wealth = rng.gamma(4, 10, people).round(2)
    customers = pd.DataFrame(
        {"customer_id": ids, "region_id": rng.integers(1, 4, people), "joined": joined, "wealth": wealth}
    )
    who = np.repeat(np.arange(people), 1 + rng.poisson(2, people))
    days = pd.Series(rng.integers(1, 40, len(who))).groupby(who).cumsum()
    orders = pd.DataFrame(
        {
            "order_id": np.arange(len(who)) + 1,
            "customer_id": ids[who],
            "day": joined[who] + pd.to_timedelta(days.to_numpy(), "D"),
            "channel": np.where(rng.random(len(who)) < 0.1 + 0.8 * (who % 2), "web", "store"),
        }
    )
    which = np.repeat(np.arange(len(who)), rng.integers(1, 3, len(who)))
    prices = (wealth[who[which]] * rng.uniform(0.8, 1.2, len(which))).round(2)
    lines = pd.DataFrame({"order_id": which + 1, "price": prices, "quantity": rng.integers(1, 4, len(which))})
    orders["total"] = np.bincount(which, lines.price * lines.quantity).round(2)
    regions = pd.DataFrame({"region_id": [1, 2, 3], "name": ["north", "south", "west"]})
    return {"regions": regions, "customers": customers, "orders": orders, "lines": lines}


def changed(frames, table, **columns):
    return frames | {table: frames[table].assign(**columns)}


def with_new_keys(frames):
    for table in ("customers", "orders"):
        frames = changed(frames, table, customer_id=frames[table].customer_id + 7 * 10**9)
    for table in ("orders", "lines"):
        frames = changed(frames, table, order_id=frames[table].order_id + 10**6)
    return frames


def with_families(frames, real, count):
    """`frames` and the first few real customers with all their rows, under new keys."""
    real = with_new_keys(real)
    customers = real["customers"][:count]
    orders = real["orders"][real["orders"].customer_id.isin(customers.customer_id)]
    pasted = {
        "customers": customers,
        "orders": orders,
        "lines": real["lines"][real["lines"].order_id.isin(orders.order_id)],
    }
    return frames | {name: pd.concat([frames[name], rows]) for name, rows in pasted.items()}


def citations(papers, seed):
    rng = np.random.default_rng(seed)
    pairs = pd.DataFrame(rng.integers(papers, size=(3 * papers, 2)), columns=["citing", "cited"]) + 1
    return {
        "papers": pd.DataFrame({"id": np.arange(papers) + 1, "pages": rng.integers(1, 30, papers)}),
        "cites": pairs.drop_duplicates(),
    }


CITING = {
    "tables": {
        "papers": {"key": ["id"], "lookup": False},
        "cites": {"references": [{"columns": [each], "table": "papers"} for each in ("citing", "cited")]},
    }
}
