from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress

from tabunite import evaluate, read_table
from tabunite.cli.main import main
from tabunite.hashing import file_sha256
from tabunite.metrics.alignment import align
from tabunite.metrics.answers import FAULTS
from tabunite.metrics.gate import THRESHOLDS
from tabunite.metrics.scoring import score
from tabunite.report.combinations import unseen_combinations
from tabunite.report.coordinates import point_maps
from tabunite.report.distributions import distribution
from tabunite.report.estimates import target_views
from tabunite.report.html import render_report
from tabunite.report.release import LEAKED, REPLACED, release
from tabunite.report.scorecard import scorecard
from tabunite.settings import TableSettings
from tests.metrics.customers import customers, shuffled, with_identity


def aligned(real, made=None, **settings):
    return align(real, real if made is None else made, None, TableSettings(person=False, **settings))


def plotted(values):
    tables = aligned(pd.DataFrame({"value": values}))
    return distribution(tables.columns[0], tables.train, tables.synthetic)


@pytest.fixture(scope="module")
def leaky():
    real, made = with_identity(customers(150, 1), 1), with_identity(customers(150, 2), 2)
    return evaluate(real, made.assign(email=real.email, visits=made.visits.mask(made.index % 2 == 0)))


def test_a_failure_names_its_column_and_the_next_step_and_has_a_row_for_every_score(leaky):
    assert (leaky.sharing.headline, leaky.sharing.reasons[0].place) == ("Do not share", "email")
    assert "--drop" in leaky.sharing.steps[0]
    assert [[name for name, _ in release(leaky)[each]] for each in (LEAKED, REPLACED)] == [
        ["email"],
        ["customer_id"],
    ]
    assert FAULTS.keys() == THRESHOLDS.keys()
    assert len(scorecard(leaky)["privacy"]) == 13


def test_a_change_in_empty_cells_makes_the_worst_column(leaky):
    assert 'Worst column:</b> <a href="#column-1"><bdi>visits</bdi></a>, 50.0%' in render_report(leaky)


def test_an_evaluation_shows_only_its_answers(leaky):
    assert repr(leaky).startswith("Do not share\n  email: ")
    assert len(repr(leaky)) < len(leaky._repr_html_()) < 1_500


@pytest.mark.parametrize(
    ("start", "days", "years"), [("2024-03-01 06:00", 2.5, ["2024"]), ("2023-12-10", 45, ["2023", "2024"])]
)
def test_dates_get_distinct_ticks_with_their_year(start, days, years):
    shown = plotted(pd.Timestamp(start) + pd.to_timedelta(np.linspace(0, days, 500), "D").round("s"))
    texts = [text for _, text in shown.ticks]
    assert len(set(texts)) == len(texts) > 1
    assert sorted({text[-4:] for text in texts}) == years


@pytest.mark.parametrize("filled", [60, 130])
def test_a_bell_of_few_values_keeps_its_shape(filled):
    values = np.r_[np.random.default_rng(0).normal(50, 10, filled).round(2), np.full(870, np.nan)]
    heights = [bar.real for bar in plotted(values).bars]
    assert 0 < np.argmax(heights) < len(heights) - 1
    assert all(heights[1:-1])
    assert sum(heights) > 0.8


def test_the_regression_is_least_squares_and_marks_a_lost_effect():
    real = customers(2_000, 1)[["age", "visits"]]
    regression, (by_age,) = target_views(aligned(real, shuffled(real), target="visits"), seed=0)
    (effect,), fit = regression.contrasts, linregress(real.age / real.age.std(ddof=0), real.visits)
    assert effect.real.value == pytest.approx(fit.slope)
    assert effect.real.high - effect.real.value == pytest.approx(1.96 * fit.stderr, rel=0.25)
    assert effect.differs
    assert effect.synthetic.low < 0 < effect.synthetic.high
    edge = float(by_age.contrasts[0].label.removeprefix("up to "))
    assert by_age.contrasts[0].real.value == pytest.approx(real.visits[real.age <= edge].mean())


def test_no_view_names_a_label_of_few_people_or_gives_a_small_groups_rate():
    real = customers(400, 1)
    real.loc[:2, "plan"], real.loc[3:12, "plan"] = "secret", "small"
    tables = aligned(real, shuffled(real), target="churned", kinds={"plan": "category"})
    regression, groups = target_views(tables, seed=0)
    assert "premium" in str(groups)
    assert not any(word in str([regression, groups]) for word in ("secret", "small"))
    assert "secret" not in str(unseen_combinations(tables, tables.columns, 0))


def test_a_combination_that_no_real_row_has_is_counted():
    real = customers(600, 1)[["plan", "region"]]
    real = real[(real.plan != "student") | (real.region != "east")]
    made = pd.concat([real, pd.DataFrame({"plan": ["student"] * 9, "region": "east"})])
    tables = aligned(real, made)
    assert unseen_combinations(tables, tables.columns, 0) == [("plan: student", "region: east", 9)]


def test_a_map_has_north_on_top_and_leaves_out_lone_points():
    rng = np.random.default_rng(0)
    north = np.r_[rng.normal(52, 0.05, 400), rng.normal(48, 0.05, 100), 50].round(5)
    real = pd.DataFrame({"homeLat": north, "homeLon": rng.normal(11, 0.05, 501).round(5)})
    (shown,) = point_maps(aligned(real))
    for grid in shown.strengths:
        top, middle, bottom = (each.sum() for each in np.array_split(grid, 3))
        assert top > bottom > middle == 0


def test_synth_judges_the_file_that_it_wrote_against_rows_like_those_asked_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    real = customers(400, 1)
    real.to_csv("in.csv", index=False)
    flags = "--model independent --seed 0 --rows 120 --where plan=premium --target churned --report r.html"
    assert main(f"synth in.csv -o out.csv {flags}".split()) == 0
    page, made = Path("r.html").read_text("utf-8"), read_table("out.csv")
    for expected in (file_sha256(Path("out.csv")), "· 120 rows", "model: independent", "Logistic regression"):
        assert expected in page
    assert score(real, made, only=["shape_error"]).details["shape_error"]["plan"] > 40
    assert "100.0 / 100.0%" in page  # the real rows in the chart of `plan` are premium too
    assert f" / {(made.region == 'east').mean():.1%}" in page
