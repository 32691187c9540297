"""The self-check's false alarms, its catches, and its share of `synth`'s time.

python benchmarks/self_check.py alarms --runs 200
python benchmarks/self_check.py catches --runs 20
python benchmarks/self_check.py time
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np
import pandas as pd

from tabunite import CheckFailedError, Synthesizer, TabUniteError

SIZES = (12, 20, 30, 60, 100, 150, 250, 500, 1_000, 3_000, 20_000)
_NAMES = ["Ada", "Ben", "Cleo", "Dev", "Eva", "Finn", "Gita", "Hugo", "Ines", "Jon", "Kim", "Lena", "Mo"]
_SYLLABLES = ["al", "ber", "cor", "dan", "el", "fin", "gar", "hol", "is", "jor", "kel", "lum"]
# Times the imports, the draw and the tests that only the check needs, inside one ordinary `synth`.
_TIMED = """
import sys, time
import numpy, pandas, tabunite.schema.table
spent = -time.process_time()
import tabunite.chain.check
spent += time.process_time()
from tabunite.chain import fit
from tabunite.related import check
from tabunite.cli.main import main
from tabunite.startup import spare_the_collector

def mark(function, sign):
    def marked(*arguments):
        global spent
        result = function(*arguments)
        spent += sign * time.process_time()
        return result
    return marked

for module in (fit, check):  # of single rows, and of histories
    module.rows_to_check = mark(module.rows_to_check, -1)
    module.self_check = mark(module.self_check, 1)
spare_the_collector()
main(sys.argv[1:])
print(spent, time.process_time())
"""


def _labels(rng: np.random.Generator, rows: int, count: int) -> np.ndarray:
    odds = 0.7 ** np.arange(count)
    return rng.choice([f"level {chr(97 + at)}" for at in range(count)], rows, p=odds / odds.sum())


def _dates(rng: np.random.Generator, rows: int, start: str, days: int) -> pd.DatetimeIndex:
    return pd.Timestamp(start) + pd.to_timedelta(rng.integers(0, days, rows), "D")


def fine(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    mixed = rng.normal(size=(rows, 3)) @ rng.normal(size=(3, 8)) + rng.normal(0, 0.5, (rows, 8))
    return pd.DataFrame(mixed.round(3)).add_prefix("x").assign(kind=np.where(mixed[:, 0] > 0, "up", "down"))


def coarse(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {f"q{at}": _labels(rng, rows, int(rng.integers(2, 7))) for at in range(rng.integers(3, 9))}
    )


def without_twins(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    answers = rng.integers(1, 6, (rows, int(np.log(3 * rows) / np.log(5)) + 1))
    return pd.DataFrame(answers).add_prefix("q").drop_duplicates(ignore_index=True)


def grid(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    stores = [f"store {letter}" for letter in "abcdefghij"[: rng.integers(2, 11)]]
    days = pd.date_range("2000-01-01", periods=max(rows // len(stores), 5))
    return pd.DataFrame(product(stores, days), columns=["store", "day"])


def narrow(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    table = pd.DataFrame(
        {"size": rng.normal(50, 9, rows).round(rng.integers(3)), "kind": _labels(rng, rows, 3)}
    )
    return table.iloc[:, : rng.integers(1, 3)]


def collinear(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    level = rng.permutation(rows) / 2 if rng.random() < 0.5 else rng.normal(50, 9, rows).round(1)
    return pd.DataFrame({"level": level, "double": 2 * level + 1, "rest": 100 - 3 * level})


def customers(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    age = rng.integers(18, 80, rows)
    surnames = ["".join(each).title() for each in rng.choice(_SYLLABLES, (rows, 3))]
    return pd.DataFrame(
        {
            "customer_id": rng.choice(10**7, rows, replace=False) + 10**7,
            "name": [f"{rng.choice(_NAMES)} {surname}" for surname in surnames],
            "age": age,
            "income": np.where(
                rng.random(rows) < 0.15, np.nan, np.exp(rng.normal(9 + age / 50, 0.4)).round()
            ),
            "debt": (rng.exponential(3_000, rows) * (rng.random(rows) < 0.3)).round(2),
            "joined": _dates(rng, rows, "2018-01-01", 2_000),
            "plan": _labels(rng, rows, 4),
            "town": _labels(rng, rows, 20),
        }
    )


def orders(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    price, count = rng.gamma(3, 10, rows).round(2), rng.integers(1, 6, rows)
    placed = _dates(rng, rows, "2023-01-01", 365)
    sent = placed + pd.to_timedelta(rng.integers(0, 9, rows), "D")
    total = (price * count).round(2)
    return pd.DataFrame({"price": price, "count": count, "total": total, "placed": placed, "sent": sent})


def daily(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    level = (np.sin(np.arange(rows) / 58) * 10 + rng.normal(20, 3, rows)).round(1)
    return pd.DataFrame({"day": pd.date_range("1970-01-01", periods=rows), "level": level})


def visits(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    count = max(rows // 5, 15)
    people = pd.DataFrame(
        {
            "patient_id": rng.choice(10**6, count, replace=False) + 10**6,
            "birth_date": _dates(rng, count, "1940-01-01", 20_000),
            "height": rng.normal(170, 9, count).round(),
            "sex": rng.choice(["F", "M"], count),
            "diagnosis": _labels(rng, count, 6),
        }
    )
    table = people.iloc[np.arange(rows) % count].reset_index(drop=True)
    return table.assign(visit=_dates(rng, rows, "2023-01-01", 365), cost=rng.gamma(4, 50, rows).round(2))


Maker = Callable[[int, np.random.Generator], pd.DataFrame]
TABLES: list[Maker] = [fine, coarse, without_twins, grid, narrow, collinear, customers, orders, daily, visits]


def tally(runs: list[tuple[Maker, int, str]], effort: str, first_seed: int) -> None:
    outcomes: Counter[str] = Counter()
    for seed, (make, rows, model) in enumerate(runs, first_seed):
        try:
            check = Synthesizer(model, effort, seed).fit(make(rows, np.random.default_rng(seed))).check
            outcome, detail = (str(check.outcome), "") if check else ("not run", "")
        except TabUniteError as error:
            outcome, detail = "failed" if isinstance(error, CheckFailedError) else "refused", str(error)
        outcomes[outcome] += 1
        print(f"{model}, {make.__name__}, {rows:,} rows, seed {seed}: {outcome} {detail}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()), f"of {len(runs)}")


def time_share(model: str, effort: str, sizes: list[int]) -> None:
    print("| table | rows | synth, CPU s | the check | adds |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        real, out = Path(folder, "real.csv"), Path(folder, "out.csv")
        for make, rows in product((customers, visits), sizes):
            make(rows, np.random.default_rng(0)).to_csv(real, index=False)
            flags = ["-o", str(out), "--seed", "0", "--model", model, "--effort", effort]
            command = [sys.executable, "-c", _TIMED, "synth", str(real), *flags]
            check, whole = map(float, subprocess.run(command, capture_output=True, check=True).stdout.split())
            print(
                f"| {make.__name__} | {rows:,} | {whole:.2f} | {check:.2f} | {check / (whole - check):.1%} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("alarms", "catches", "time"))
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--models", nargs="+")
    parser.add_argument("--sizes", type=int, nargs="+")
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.what == "time":
        time_share((options.models or ["tabunite"])[0], options.effort, options.sizes or [100, 1_000, 20_000])
        return
    if options.what == "alarms":
        plan = zip(cycle(TABLES), cycle(options.sizes or SIZES), cycle(options.models or ["tabunite"]))
    else:
        models = options.models or ["i2bflow", "tvae"]
        plan = zip(cycle([fine, customers, orders]), cycle(options.sizes or [100]), cycle(models))
    tally(list(islice(plan, options.runs)), options.effort, options.seed)


if __name__ == "__main__":
    main()
