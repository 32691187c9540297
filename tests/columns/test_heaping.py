"""Numbers come out as round as they went in."""

import numpy as np
import pandas as pd
import pytest

from tabunite import read_table, write_table
from tabunite.privacy.policy import SAFE
from tests.fitting import prepare


def finished(real, rng):
    """What becomes of numbers that a model draws near the real ones."""
    column = prepare(pd.DataFrame({"x": real}), SAFE)[0].columns["x"]
    return column.from_modelled(pd.DataFrame({"x": real * rng.normal(1, 0.01, len(real))}))


def test_prices_are_as_often_round_as_real_ones(rng):
    steps = rng.choice([1, 100, 1000], 1500, p=[0.2, 0.3, 0.5])
    real = (rng.lognormal(13.5, 0.5, 1500) / steps).round().astype(int) * steps
    made = finished(real, rng)
    for step in (10, 100, 1000):
        assert (made % step == 0).mean() == pytest.approx((real % step == 0).mean(), abs=0.05)
    assert np.median(made) == pytest.approx(np.median(real), rel=0.01)


def test_only_small_numbers_have_fractions_if_only_real_small_ones_do(rng):
    weights = np.r_[rng.uniform(0.1, 1, 100).round(2), rng.uniform(10, 900, 900).round()]
    made = finished(weights, rng)
    assert (made[made > 10] % 1 == 0).mean() > 0.99 and (
        made[made < 1].round(1) != made[made < 1]
    ).mean() > 0.7


def test_even_numbers_have_no_heaps_and_an_exact_value_stays(rng):
    frame = pd.DataFrame(
        {"even": rng.normal(500, 90, 800).round(2), "heaped": rng.integers(0, 9000, 800) * 100}
    )
    frame.loc[:40, "heaped"] += 37
    columns = prepare(frame, SAFE)[0].columns
    assert columns["even"].heaping is None
    drawn = columns["heaped"].from_modelled(pd.DataFrame({"heaped": [123_456, np.nan]}))
    np.testing.assert_array_equal(drawn, [123_456, np.nan])


@pytest.mark.parametrize(("cells", "written"), [("1.234 5.67891", "2.5"), ("1.230 5.67891", "2.500")])
def test_numbers_are_padded_only_if_real_ones_are(tmp_path, cells, written):
    (tmp_path / "in.csv").write_text("\n".join(["x", *cells.split()]))
    frame = read_table(tmp_path / "in.csv")
    frame["x"] = 2.5
    write_table(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split()[1] == written
