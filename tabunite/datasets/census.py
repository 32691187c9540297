"""Census Synthetic: 41 continuous and 40 categorical columns from the all-categorical 1990 US Census."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from scipy.special import expit

from tabunite.datasets import census_columns as columns

SEED = 1990
RAW_FILE = "USCensus1990.data.txt"


def derive(raw: Path, out: Path) -> None:
    pq.write_table(census_synthetic(read_census(raw / RAW_FILE)), out)


def read_census(path: Path) -> pa.Table:
    types = dict.fromkeys(columns.SOURCE_COLUMNS, pa.int16())
    options = pyarrow.csv.ConvertOptions(include_columns=list(types), column_types=types)
    return pyarrow.csv.read_csv(path, convert_options=options)


def census_synthetic(census: pa.Table, seed: int = SEED) -> pa.Table:
    rng = np.random.default_rng(seed)
    numbers = {name: _draw_inside(census[name], brackets, rng) for name, brackets in columns.BRACKETS.items()}
    numbers |= {name: census[name].cast(pa.float64()) for name in columns.CODES_AS_NUMBERS}
    numbers |= {name: _frequency(census[name]) for name in columns.FREQUENCY_ENCODED}
    for name, column in numbers.items():
        numbers[name] = _standardise(column)
    composites = {
        name: _composite([numbers[part].to_numpy() for part in parts])
        for name, parts in columns.COMPOSITES.items()
    }
    return pa.table(numbers | composites | {name: census[name] for name in columns.UNTOUCHED})


def _draw_inside(
    codes: pa.ChunkedArray, brackets: list[tuple[int, int]], rng: np.random.Generator
) -> pa.Array:
    low, high = np.array(brackets)[codes.to_numpy()].T
    return pa.array(rng.uniform(low, high))


def _frequency(codes: pa.ChunkedArray) -> pa.ChunkedArray:
    values, counts = pc.value_counts(codes).flatten()
    return pc.divide(counts, float(len(codes))).take(pc.index_in(codes, values))


def _standardise(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.divide(pc.subtract(column, pc.mean(column)), pc.stddev(column).as_py() or 1.0)


def _composite(parts: list[np.ndarray]) -> np.ndarray:
    """1 / (1 + S), with S = exp(xi xj) for a pair and exp(xi^2 + xj^2 + xk^2 - 4) for a triple."""
    exponent = parts[0] * parts[1] if len(parts) == 2 else sum(part**2 for part in parts) - 4
    return expit(-exponent)
