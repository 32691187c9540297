import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer
from tabunite.metrics.scoring import score


@pytest.fixture
def staff(rng):
    firm = np.where(rng.random(1200) < 0.6, rng.integers(0, 3, 1200), 3 + np.arange(1200) // 3)
    pay = np.where(firm < 3, 90_000, 30_000) + rng.normal(0, 3000, 1200)
    return pd.DataFrame({"firm": firm, "pay": pay.round(), "hours": rng.integers(10, 60, 1200)})


def test_common_labels_keep_their_shares_and_relations(staff):
    staff["firm"] = [f"Firm {number}" for number in staff["firm"]]
    fake = Synthesizer(effort="quick").fit(staff).sample(4000, seed=0)
    assert set(fake["firm"]) == {"Firm 0", "Firm 1", "Firm 2", "(other)"}
    assert (fake["firm"] == "Firm 0").mean() == pytest.approx((staff["firm"] == "Firm 0").mean(), abs=0.03)
    means = fake.groupby("firm")["pay"].mean()
    assert means[["Firm 0", "(other)"]].tolist() == pytest.approx([90_000, 30_000], abs=4000)


@pytest.mark.parametrize(
    ("spell", "placeholder"),
    [
        (lambda firm: firm, -1),
        (lambda firm: firm.astype("uint16"), 999),
        (lambda firm: firm.map("{:05}".format), "99999"),
        (lambda firm: firm.map("F{}".format).replace("F0", "(other)").astype("category"), "(rare)"),
        (lambda firm: pd.Timestamp("2020-01-01") + pd.to_timedelta(firm, "D"), None),
    ],
)
def test_the_placeholder_fits_the_columns_type(staff, look_alike, spell, placeholder):
    real = staff.assign(firm=spell(staff["firm"]))
    fake = look_alike(real, kinds={"firm": "category"})["firm"]
    is_other = fake.isna() if placeholder is None else fake == placeholder
    assert fake.dtype.name == real["firm"].dtype.name and is_other.mean() == pytest.approx(0.4, abs=0.08)
    assert set(fake[~is_other]) == set(real["firm"].value_counts().index[:3])


def test_rules_leave_the_placeholder_its_share(staff, look_alike):
    staff["sector"] = np.array(["steel", "glass"])[staff["firm"] % 2]
    fake = look_alike(staff, rows=2000, kinds={"firm": "category"}, rules=["firm -> sector"])
    assert (fake["firm"] == -1).mean() == pytest.approx(0.4, abs=0.06)
    sectors = fake.groupby("firm")["sector"].agg(set)
    assert sectors[-1] == {"steel", "glass"} and sectors[1] == {"glass"}
    balanced = look_alike(staff, rows=90, kinds={"firm": "category"}, balance="firm")
    assert balanced["firm"].value_counts().to_dict() == {0: 30, 1: 30, 2: 30}


def test_the_gate_takes_a_placeholder_for_valid_only_in_the_rare_labels_place(staff, look_alike):
    def invalid(real, fake):
        return score(real, fake, kinds={"firm": "category"}, only=["invalid_share"]).metrics["invalid_share"]

    fake = look_alike(staff, kinds={"firm": "category"})
    assert invalid(staff, fake) == 0
    assert invalid(staff, fake.replace({"firm": {-1: -7}})) > 0.3
    assert invalid(staff[staff["firm"] < 3], fake[["firm"]].assign(pay=90_000, hours=30)) > 0.3
