"""Seeded tables in which people recur, and have names and numbers."""

import numpy as np
import pandas as pd
from faker.providers.person.en_US import Provider as Names

FIXED = ["birth_date", "postcode", "sex", "diagnosis"]


def patients(people, seed, visits=1):
    rng = np.random.default_rng(seed)
    first, last = (rng.choice(sorted(names), people) for names in (Names.first_names, Names.last_names))
    once = pd.DataFrame(
        {
            "patient_id": [f"P{number}" for number in rng.integers(10**7, 10**8, people)],
            "name": [" ".join(each) for each in zip(first, last, strict=True)],
            "birth_date": pd.Timestamp("1940-01-01") + pd.to_timedelta(rng.integers(0, 20_000, people), "D"),
            "postcode": rng.integers(10_000, 99_999, people),
            "sex": rng.choice(["F", "M"], people),
            "diagnosis": rng.choice(["asthma", "diabetes", "gout", "migraine", "ulcer"], people),
        }
    )
    rows = once.loc[once.index.repeat(visits)].reset_index(drop=True)
    days = pd.to_timedelta(rng.integers(0, 365, len(rows)), "D")
    return rows.assign(visit=pd.Timestamp("2023-01-01") + days, cost=rng.gamma(4, 50, len(rows)).round(2))


def survey(rows, seed):
    """So coarse that most rows have twins."""
    rng = np.random.default_rng(seed)
    levels = {"region": 6, "job": 8, "tenure": 4, "school": 5, "mood": 5, "sex": 2}
    return pd.DataFrame(
        {
            name: rng.choice(list("abcdefgh"[:count]), rows, p=(odds := 0.6 ** np.arange(count)) / odds.sum())
            for name, count in levels.items()
        }
    )
