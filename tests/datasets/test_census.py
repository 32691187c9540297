import csv
import math
from collections import Counter
from statistics import fmean, pstdev

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.census import write_stand_in
from tabunite.datasets import census_columns as columns
from tabunite.datasets.census import census_synthetic, read_census

HOURS = [(0, 0), (1, 29), (30, 39), (40, 40), (41, 49), (50, 99)]
BRACKETS = {
    "dIncome1": [(0, 0), (1, 14999), (15000, 29999), (30000, 59999), (60000, 140000)],
    "dRearning": [(0, 0), (-10000, -1), (1, 14999), (15000, 29999), (30000, 59999), (60000, 284000)],
    "dAge": [(0, 0), (1, 12), (13, 19), (20, 29), (30, 39), (40, 49), (50, 64), (65, 90)],
    "dHour89": HOURS,
    "dHours": HOURS,
    "dTravtime": [(0, 0), (1, 9), (10, 14), (15, 19), (20, 29), (30, 59), (60, 99)],
}


@pytest.fixture
def stand_in(tmp_path):
    write_stand_in(tmp_path / "census.csv", 300)
    return tmp_path / "census.csv"


@pytest.mark.parametrize("rows", ["real", "stand-in"])
def test_every_value_against_plain_python(rows, mirrored, stand_in):
    path = mirrored("census1990", "USCensus1990_head199.csv") if rows == "real" else stand_in
    with path.open(newline="") as file:
        codes = {name: [int(cell) for cell in cells] for name, *cells in zip(*csv.reader(file), strict=True)}
    draws = np.random.default_rng(1990)
    numbers = {name: [draws.uniform(*ends[code]) for code in codes[name]] for name, ends in BRACKETS.items()}
    numbers |= {name: codes[name] for name in ("iEnglish", "iYearsch", "iYearwrk")}
    for name in columns.FREQUENCY_ENCODED:
        counts = Counter(codes[name])
        numbers[name] = [counts[code] / counts.total() for code in codes[name]]
    expected = {}
    for name, values in numbers.items():
        mean, deviation = fmean(values), pstdev(values)
        expected[name] = [(value - mean) / deviation for value in values]
    for name, parts in columns.COMPOSITES.items():
        cells = zip(*(expected[part] for part in parts), strict=True)
        exponents = [math.prod(x) if len(x) == 2 else sum(each**2 for each in x) - 4 for x in cells]
        expected[name] = [1 / (1 + math.exp(exponent)) for exponent in exponents]
    dropped = {"caseid", *(f"dIncome{number}" for number in range(2, 9))}
    untouched = {name: cells for name, cells in codes.items() if name not in dropped | numbers.keys()}
    assert (len(numbers), len(expected), len(untouched)) == (21, 41, 40)

    made = census_synthetic(read_census(path)).to_pydict()
    assert dict.fromkeys(expected, "number") | dict.fromkeys(untouched, "category") == columns.KINDS
    assert list(made) == list(columns.KINDS)
    for name, values in (expected | untouched).items():
        assert made[name] == pytest.approx(values, rel=1e-9, abs=1e-12), name


def test_the_seed_decides_the_draws_and_nothing_else_reads_the_target(stand_in):
    census = read_census(stand_in)
    made = census_synthetic(census)
    assert made.equals(census_synthetic(census))
    assert not made["dAge"].equals(census_synthetic(census, seed=1)["dAge"])
    other = census_synthetic(
        census.drop_columns("dIncome1").append_column("dIncome1", census["dIncome1"][::-1])
    )
    assert [name for name in made.column_names if not made[name].equals(other[name])] == ["dIncome1"]


@pytest.mark.filterwarnings("error")
def test_lone_codes_and_constant_columns_stay_finite():
    lone = np.zeros(5000, np.int16)
    table = {name: lone.copy() for name in columns.SOURCE_COLUMNS}
    table["iYearsch"][0] = 17  # 70 standard deviations out, so the exponent is near 5,000
    made = census_synthetic(pa.table(table)).to_pandas()
    assert np.isfinite(made).all(axis=None)
    assert made["career_progression"][0] == 0
