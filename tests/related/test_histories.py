"""The parts from which histories are drawn, and what a trained model makes of them."""

import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer
from tabunite.columns.datetimes import DAY
from tabunite.privacy.policy import SAFE
from tabunite.related.clock import Clock, Window
from tabunite.related.quotas import within_quotas
from tabunite.related.rows import Rows, positions, previous
from tabunite.schema.fitting import fit_columns
from tabunite.settings import TableSettings

OWNER = np.repeat(np.arange(200), 8)


def times(sort, rng):
    start = pd.Timestamp("2020-01-01")
    return {
        "days": start + pd.to_timedelta(rng.integers(0, 700, len(OWNER)), "D"),
        "working days": rng.choice(pd.bdate_range(start, periods=500), len(OWNER)),
        "seconds": start + pd.to_timedelta(rng.integers(0, 30 * DAY, len(OWNER)), "s"),
        "month ends": rng.choice(pd.date_range(start, periods=60, freq="ME"), len(OWNER)),
        "years": rng.integers(1990, 2020, len(OWNER)),
        "depths": rng.gamma(2, size=len(OWNER)),
    }[sort]


@pytest.mark.parametrize("sort", ["days", "working days", "seconds", "month ends", "years", "depths"])
def test_a_step_gives_back_its_time_and_chance_stays_in_the_window(sort, rng):
    schema, evidence = fit_columns(pd.DataFrame({"at": times(sort, rng)}), TableSettings(), SAFE, OWNER)
    column = schema.columns["at"]
    cells = np.sort(column.as_shown(evidence.values["at"]).reshape(-1, 8)).ravel()
    clock = Clock.fit(column, cells, previous(cells, OWNER), evidence.statistics, [])
    later = positions(OWNER) > 0
    ends = (np.full(later.sum(), end) for end in clock.ends)
    window = Window(clock.ticks(previous(cells, OWNER))[later], *ends, 8.0 - positions(OWNER)[later])
    steps = pd.DataFrame(clock.to_modelled(clock.ticks(cells)[later], window, rng))
    ticks, fits = clock.from_modelled(steps, window, rng)
    is_back = np.isclose(clock.values(ticks, column), cells[later], rtol=0, atol=1e-3)
    assert (fits & is_back)[cells[later] > previous(cells, OWNER)[later]].all()
    ticks, fits = clock.from_modelled(pd.DataFrame(), window, rng)
    assert fits.mean() > 0.9 and (ticks > window.before)[fits].all()
    assert column.allows(clock.values(ticks, column))[fits].mean() > 0.99


def test_replacing_families_keeps_each_row_under_its_owner(rng):
    def families(names):
        middle = np.sort(rng.integers(len(names), size=30))
        low = np.sort(rng.integers(30, size=70))
        bottom = {"low": Rows({"of": names[middle][low]}, low)}
        return Rows(
            {"of": names}, np.zeros(len(names), int), {"mid": Rows({"of": names[middle]}, middle, bottom)}
        )

    rows = families(np.arange(10.0)).replacing(np.array([7, 2]), families(np.array([70.0, 20.0])))
    assert rows.values["of"].tolist() == [0, 1, 20, 3, 4, 5, 6, 70, 8, 9]
    for above, below in ((rows, rows.below["mid"]), (rows.below["mid"], rows.below["mid"].below["low"])):
        assert (above.values["of"][below.owner] == below.values["of"]).all() and (
            np.diff(below.owner) >= 0
        ).all()


def test_quotas_bring_each_count_to_its_real_spread(rng):
    counts = [rng.poisson(mean, 1500) for mean in (2.2, 0.9)]
    real = [np.sort(rng.poisson(mean, 500)) for mean in (2.0, 1.0)]
    kept = within_quotas(counts, [each.tolist() for each in real], 1000, rng)
    assert len(set(kept)) == 1000
    for drawn, wanted in zip(counts, real, strict=True):
        assert max(abs(np.mean(drawn[kept] <= n) - np.mean(wanted <= n)) for n in range(4)) < 0.015


def test_histories_follow_their_owner_and_their_own_past(rng):
    level, doctor = rng.normal(120, 15, 200), rng.integers(12, size=200)
    gaps = np.where(rng.random(len(OWNER)) < 0.7, 28, rng.integers(1, 90, len(OWNER)))
    days = rng.integers(0, 600, 200)[OWNER] + gaps.reshape(-1, 8).cumsum(axis=1).ravel()
    seen = np.where(rng.random(len(OWNER)) < 0.9, doctor[OWNER], rng.integers(12, size=len(OWNER)))
    visits = {"patient": OWNER, "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")}
    visits |= {"pressure": rng.normal(level[OWNER], 5).round(), "ward": np.array(list("ABCDEFGHIJKL"))[seen]}
    patients = pd.DataFrame({"id": np.arange(200), "weight": rng.normal(level / 2, 3).round(1)})
    owned = {"references": [{"columns": ["patient"], "table": "patients"}], "order": "day"}
    config = {"tables": {"patients": {"key": ["id"]}, "visits": owned}}
    model = Synthesizer(config=config, effort="quick").fit(
        {"patients": patients, "visits": pd.DataFrame(visits)}
    )
    made = model.sample(seed=0)
    by_patient = made["visits"].groupby("patient")
    assert by_patient["pressure"].mean().corr(made["patients"].set_index("id")["weight"]) > 0.75
    assert 3.5 < by_patient["pressure"].std().mean() < 7
    assert 0.6 < by_patient["day"].diff().dropna().dt.days.eq(28).mean() < 0.8
    assert by_patient["ward"].nunique().mean() < 2.3
