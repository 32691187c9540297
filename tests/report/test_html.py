import numpy as np
import pandas as pd
import pytest

from tabunite.evaluation import evaluate
from tabunite.metrics.alignment import align
from tabunite.report.associations import associations
from tabunite.report.distributions import distribution
from tabunite.report.html import render_report, write_report
from tabunite.settings import TableSettings
from tests.metrics.customers import customers, with_identity
from tests.metrics.patients import patients

MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)</script>{{ 7 * 7 }}'


def sensitive(seed):
    frame = with_identity(customers(300, seed), seed).replace("premium", MARKUP)
    frame.loc[:3, "region"] = f"Atlantis{seed}"
    frame.loc[0, "spend"] = 987_654.25
    return frame.rename(columns={"churned": MARKUP})


@pytest.fixture(scope="module")
def copied():
    """A copy is the worst case: whatever the page shows of the synthetic table is real too."""
    return evaluate(sensitive(1), sensitive(1), sensitive(2), MARKUP, kinds={"plan": "category"})


def test_the_page_holds_no_rare_label_personal_value_or_real_number(copied):
    page = render_report(copied)
    assert "north" in page
    for secret in ["Atlantis", "example.com", "987654", "987,654", *sensitive(1).customer_id.astype(str)]:
        assert secret not in page


def test_the_same_evaluation_gives_the_same_page(copied, tmp_path):
    write_report(copied, tmp_path / "report.html")
    assert [path.read_text("utf-8") for path in tmp_path.iterdir()] == [render_report(copied)]


def plotted(values):
    frame = pd.DataFrame({"value": values})
    tables = align(
        frame, frame, None, TableSettings(kinds={"value": "number"} if frame.value.dtype.kind in "if" else {})
    )
    return distribution(tables.columns[0], tables.train, tables.synthetic)


def test_a_histogram_hides_lone_values_and_thin_bins():
    shown = plotted([*np.linspace(0, 10, 200), 55, *np.linspace(90, 100, 200), 1e6])
    assert max(float(text) for _, text in shown.ticks) <= 100
    assert sum(bar.real for bar in shown.bars) == sum(bar.synthetic for bar in shown.bars) > 0.98
    middle = shown.bars[len(shown.bars) // 4 : -len(shown.bars) // 4]
    assert {(bar.real, bar.synthetic, bar.is_hidden) for bar in middle} == {(0, 0, True)}
    assert plotted([1.5, 2.5, 3.5]).bars == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "values",
    [
        [7] * 20,
        [0.25] * 20,
        [2**60] * 20,
        np.arange(200) * 1e-9,
        pd.to_datetime(["2020-02-02"] * 20),
        pd.date_range("2020-01-01", periods=500, freq="s"),
        pd.date_range("1900-01-01", periods=500, freq="90D", tz="Europe/Paris"),
        pd.to_timedelta(np.arange(500), "min"),
    ],
)
def test_any_scale_gets_bars_and_an_axis(values):
    shown = plotted(values)
    assert sum(bar.real for bar in shown.bars) > 0.9
    assert len({text for _, text in shown.ticks}) == len(shown.ticks) > 0


def test_associations_show_sign_and_strength():
    frame = customers(2000, 1).assign(youth=lambda each: -each.age, tier=lambda each: each.plan + "!")
    tables = align(frame, frame, None, TableSettings())
    strengths = pd.DataFrame(
        associations(tables.columns, tables.train, tables.train), frame.columns, frame.columns
    )
    assert strengths.age.youth == pytest.approx(-1)
    assert strengths.plan.tier == pytest.approx(1, abs=0.01)
    assert strengths.plan.region < 0.05


def test_what_one_person_holds_on_many_rows_is_hidden():
    frame = patients(60, 1, visits=6)
    frame.loc[:5, ["diagnosis", "cost"]] = "kuru", 9_000.0
    tables = align(frame, frame, None, TableSettings(person="patient_id"))
    shown = {each.name: distribution(each, tables.train, tables.synthetic) for each in tables.columns}
    assert "kuru" not in [bar.label for bar in shown["diagnosis"].bars]
    assert max(float(text) for _, text in shown["cost"].ticks) < 1_000
