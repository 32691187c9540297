import numpy as np
import pandas as pd
import pytest
from stdnum.br import cpf

from tabunite import Synthesizer
from tabunite.columns.inference import examine
from tabunite.schema.summary import warnings

RNG = np.random.default_rng(0)
ROWS = 1500


def repeated(values):
    """Between once and dozens of times each."""
    weights = RNG.pareto(2, len(values)) + 0.1
    return RNG.choice(np.array(values), ROWS, p=weights / weights.sum())


def cpfs():
    bodies = [f"{each:09}" for each in RNG.integers(0, 10**9, 200)]
    return [body + cpf._calc_check_digits(body) for body in bodies]


IDS = {
    "of several lengths": repeated(9 * (RNG.beta(1.1, 2.2, 600) * 21e6).astype(int)),
    "seven digits": repeated(RNG.integers(10**6, 10**7, 100)),
    "six digits": repeated(RNG.integers(10**5, 10**6, 200)),
    "five digits": repeated(RNG.integers(10**4, 10**5, 200)),
    "floats with gaps": np.where(RNG.random(ROWS) < 0.1, np.nan, repeated(RNG.integers(10**7, 10**8, 300))),
    "few people": repeated(RNG.integers(10**8, 10**9, 15)),
    "a run": 50_001 + RNG.integers(0, 150, ROWS),
    "never repeated": RNG.integers(10**7, 10**8, ROWS),
    "leading zeros": repeated([f"{each:08}" for each in RNG.integers(0, 10**7, 150)]),
    "prefixed": repeated([f"H{each}" for each in RNG.integers(10**6, 10**7, 50)]),
    "counted": repeated([f"P{each:03}" for each in range(150)]),
    "hashes": repeated([RNG.bytes(8).hex() for _ in range(80)]),
    "cpf": repeated([cpf.format(each) for each in cpfs()]),
    "cpf as integers": repeated([int(each) for each in cpfs()]),
}
OTHERS = {
    "amounts": RNG.lognormal(15, 0.6, ROWS).astype(int),
    "a bell": RNG.normal(5e7, 5e6, ROWS).astype(int),
    "round prices": repeated(RNG.integers(1000, 9999, 200) * 1000),
    "prices in cents": repeated(RNG.integers(100, 999, 200) * 100 + 99),
    "unix times": repeated(RNG.integers(1_500_000_000, 1_700_000_000, 300)),
    "days in digits": repeated([int(f"{day:%Y%m%d}") for day in pd.date_range("2001-01-01", periods=900)]),
    "weights": repeated(RNG.gamma(3.2, 60_000, 900).astype(int)),
    "populations": repeated(RNG.lognormal(16, 1.6, 150).astype(int)),
    "a few zip codes": repeated(RNG.integers(10_000, 99_999, 30)),
    "diagnoses": repeated([f"{'EIJK'[n % 4]}{10 + n % 80}.{n % 7}" for n in range(120)]),
    "years": RNG.integers(1900, 2020, ROWS),
    "pressures": RNG.normal(101_300, 40, ROWS).astype(int),
}


@pytest.mark.parametrize("name", IDS)
def test_an_id_is_known_by_its_values(name):
    frame = pd.DataFrame({"x": IDS[name], "y": np.arange(ROWS) % 60 / 2})
    assert examine(frame)["x"].inference.kind == "identifier"


@pytest.mark.parametrize("name", OTHERS)
def test_amounts_times_and_listed_codes_are_no_ids(name):
    assert examine(pd.DataFrame({"x": OTHERS[name]}))["x"].inference.kind in ("number", "category")


@pytest.mark.parametrize("header", ["zip", "price", "icd_code", "store_id"])
def test_a_header_settles_a_doubt(header):
    assert examine(pd.DataFrame({header: IDS["five digits"]}))[header].inference.kind != "identifier"


def test_another_column_settles_a_doubt():
    values = IDS["seven digits"]
    towns = ["".join("bcdfgklmnp"[int(digit)] for digit in str(each)) for each in values]
    assert examine(pd.DataFrame({"x": values, "y": np.sqrt(values)}))["x"].inference.kind == "number"
    assert examine(pd.DataFrame({"x": values, "town": towns}))["x"].inference.kind == "number"


def test_a_doubt_is_said_with_its_way_out():
    frame = pd.DataFrame({"the x": IDS["six digits"], "y": np.arange(ROWS) % 7})
    model = Synthesizer("independent").fit(frame)
    assert not set(model.sample(500, seed=0)["the x"]) & set(frame["the x"])
    [warning] = warnings(model.schema)
    assert "may be an id" in warning and "--kind 'the x=number'" in warning
    assert not warnings(Synthesizer("independent").fit(frame, kinds={"the x": "number"}).schema)
