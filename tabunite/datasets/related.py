"""Public sets of related tables, and how any such set is split."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabunite.datasets.splitting import SEED, USUAL_TEST_SHARE, split_name
from tabunite.io.limits import MAX_ROWS
from tabunite.io.tables import read_tables
from tabunite.schema.keys.families import split_people
from tabunite.schema.keys.finding import find_keys_to_fit
from tabunite.settings import Settings

Frames = dict[str, pd.DataFrame]
_WARDS = {
    "general": 4.2,
    "cardiology": 5.3,
    "orthopaedics": 4.9,
    "dermatology": 3.9,
}  # the log of a usual fee


def split_related(
    frames: Frames, config: dict[str, Any], test_share: float | None
) -> tuple[Frames, Frames, str]:
    """By whole people. A table that is nobody's, such as a catalogue, is on both sides."""
    share = test_share or USUAL_TEST_SHARE
    sides = split_people(*find_keys_to_fit(frames, Settings.load(config)), share, MAX_ROWS, SEED)
    train, test = ({name: side[name] for name in frames} for side in sides)
    return train, test, f"{split_name(share)} by person"


def read(raw: Path, config: dict[str, Any]) -> Frames:
    return read_tables(raw, config)


def clinic(raw: Path, config: dict[str, Any], people: int = 400) -> Frames:
    """Older patients come more often and go to cardiology, and a patient's blood pressure drifts slowly."""
    rng = np.random.default_rng(0)
    age, smokes = rng.integers(18, 90, people), rng.random(people) < 0.25
    patients = {"patient_id": np.arange(people) + 1, "age": age, "smoker": np.where(smokes, "yes", "no")}
    patients["weight"] = rng.normal(70 + age / 10, 12).round(1)
    whose = np.repeat(np.arange(people), rng.poisson(age / 18))

    def running(steps: np.ndarray) -> np.ndarray:
        return pd.Series(steps).groupby(whose).cumsum().to_numpy()

    ward = np.where(rng.random(len(whose)) < (age[whose] - 18) / 150, 1, rng.choice([0, 0, 2, 3], len(whose)))
    drift = running(rng.normal(0, 3, len(whose)))
    visits = {
        "visit_id": np.arange(len(whose)) + 1,
        "patient_id": whose + 1,
        "ward_id": ward + 1,
        "day": np.datetime64("2023-01-01", "s") + running(rng.integers(1, 90, len(whose))).astype("m8[D]"),
        "systolic": ((105 + 0.4 * age + 8 * smokes + rng.normal(0, 7, people))[whose] + drift)
        .round()
        .astype(int),
        "fee": rng.lognormal(np.array(list(_WARDS.values()))[ward], 0.3).round(2),
    }
    wards = {"ward_id": np.arange(len(_WARDS)) + 1, "ward": list(_WARDS)}
    return {"patients": pd.DataFrame(patients), "visits": pd.DataFrame(visits), "wards": pd.DataFrame(wards)}
