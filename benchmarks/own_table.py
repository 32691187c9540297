"""A user's own table: the overhead of `synth`, steering, imputation, and the memory of a long sample.

python benchmarks/own_table.py overhead
python benchmarks/own_table.py where --mirror DIR
python benchmarks/own_table.py impute --mirror DIR
python benchmarks/own_table.py memory
"""

import argparse
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from measuring import timed
from scipy.stats import ks_2samp
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from tabunite import Synthesizer, read_table, write_table
from tabunite.cli.main import main as tabunite
from tabunite.models.registry import get_model

ADULT_COLUMNS = (
    "age workclass fnlwgt education education_num marital occupation relationship race sex "
    "capital_gain capital_loss hours country income"
)
CONDITIONS: dict[str, dict[str, Any]] = {
    "income == '>50K'": {"income": ">50K"},
    "60 <= age <= 70 and sex == 'Female'": {"age": (60, 70), "sex": "Female"},
    "country == 'Japan'": {"country": "Japan"},
    "education == 'Preschool'": {"education": "Preschool"},
}
HIDDEN_SHARE = 0.1


def orders(rows: int) -> pd.DataFrame:
    """An invented table with an id, personal columns, dates, rules and empty cells."""
    rng = np.random.default_rng(0)
    town, net = rng.zipf(1.5, rows) % 300, rng.lognormal(4, 1, rows).round(2)
    placed = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 365 * 86_400, rows), "s")
    postage = rng.choice([0, 4.9, 7.5], rows)
    return pd.DataFrame(
        {
            "order_id": np.arange(rows) + 10**6,
            "email": [f"buyer{each}@shop.test" for each in rng.integers(0, rows, rows)],
            "age": pd.Series(rng.integers(18, 90, rows), dtype="Int64").mask(rng.random(rows) < 0.1),
            "town": [f"town {each}" for each in town],
            "county": [f"county {each % 12}" for each in town],
            "channel": rng.choice(["web", "app", "shop"], rows),
            "placed": placed,
            "delivered": placed + pd.to_timedelta(rng.integers(3600, 9 * 86_400, rows), "s"),
            "net": net,
            "postage": postage,
            "total": (net + postage).round(2),
            "returned": rng.random(rows) < net / (net + 500),
        }
    )


def real_tables(arguments: argparse.Namespace) -> dict[str, pd.DataFrame]:
    adult = read_table(arguments.mirror / "adult" / "adult.data").set_axis(ADULT_COLUMNS.split(), axis=1)
    king = read_table(arguments.mirror / "king" / "kc_house_data.csv").drop(columns=["id", "date"])
    tables = {"adult": adult, "king": king.astype({"zipcode": str})}
    return {
        name: table.sample(frac=1, random_state=0).iloc[: arguments.rows] for name, table in tables.items()
    }


def overhead(arguments: argparse.Namespace, folder: Path) -> list[dict[str, Any]]:
    """CPU seconds inside the generator's `train` and `sample` against the whole command, imports aside."""
    write_table(orders(arguments.rows or 100_000), folder / "in.csv")
    generator, inside = get_model("tabunite").generator_class(), {"train": 0.0, "sample": 0.0}

    def clocked(name: str) -> Any:
        original = getattr(generator, name)

        def run(*positional: Any, **options: Any) -> Any:
            before, started = dict(inside), process_time()
            result = original(*positional, **options)
            seconds = process_time() - started
            inside.update(before | {name: before[name] + seconds})  # training may sample too: count that once
            return result

        return patch.object(generator, name, run)

    with clocked("train"), clocked("sample"):
        command = ["synth", folder / "in.csv", "-o", folder / "out.csv", "--seed", 0]
        command += ["--effort", arguments.effort, *["--no-history"] * arguments.no_history]
        started = process_time()
        status = tabunite(list(map(str, command)))
        total = process_time() - started
    if status:
        sys.exit(status)
    rest = total - sum(inside.values())
    return [{"CPU seconds": total, **inside, "rest": rest, "share of the rest": rest / total}]


def distance(real: pd.DataFrame, fake: pd.DataFrame) -> float:
    """The mean over columns of the KS distance, or of the total variation distance for labels."""

    def apart(name: str) -> float:
        if real[name].dtype.kind in "iuf":
            return ks_2samp(real[name], fake[name], method="asymp").statistic
        shares = [table[name].value_counts(normalize=True) for table in (real, fake)]
        return shares[0].sub(shares[1], fill_value=0).abs().sum() / 2

    return float(np.mean([apart(name) for name in real.columns]))


def where(arguments: argparse.Namespace, folder: Path) -> list[dict[str, Any]]:
    adult = real_tables(arguments)["adult"]
    model, count = Synthesizer(effort=arguments.effort).fit(adult), min(len(adult), 10_000)
    plain_seconds, plain = timed(model.sample, count, seed=0)
    results = []
    for query, condition in CONDITIONS.items():
        real = adult.query(query).drop(columns=list(condition))
        if len(real) < model.policy.least_people:
            continue
        seconds, steered = timed(model.sample, count, seed=0, where=condition)
        resampled = [
            distance(real, real.sample(frac=1, replace=True, random_state=each)) for each in range(20)
        ]
        results.append(
            {
                "condition": query,
                "share of rows": len(real) / len(adult),
                "time / plain": seconds / plain_seconds,
                "distance": distance(real, steered),
                "of a bootstrap": np.mean(resampled),
                "of unsteered rows": distance(real, plain),
            }
        )
    return results


def iterative_fill(train: pd.DataFrame, holed: pd.DataFrame, labels: list[Any]) -> pd.DataFrame:
    """IterativeImputer at its defaults, with labels as one-hot columns and the largest one taken."""
    both = pd.concat([train, holed], ignore_index=True)
    blocks = {
        name: pd.get_dummies(column, dtype=float).mask(column.isna(), axis=0)
        if name in labels
        else column.to_frame()
        for name, column in both.items()
    }
    wide: Any = pd.concat(blocks, axis=1).astype(float)
    # Fitted on the table with its holes, as its users do; it skips the columns that have none.
    wide.iloc[:] = IterativeImputer(random_state=0, skip_complete=True).fit_transform(wide.to_numpy())
    tail = wide.iloc[len(train) :].set_axis(holed.index)
    return pd.DataFrame(
        {name: tail[name].idxmax(axis=1) if name in labels else tail[name][name] for name in both}
    )


def impute(arguments: argparse.Namespace, folder: Path) -> list[dict[str, Any]]:
    """A tenth of the cells of a fifth of the rows are hidden. Every method sees the same rest."""
    results = []
    for name, table in real_tables(arguments).items():
        train, test = table.iloc[len(table) // 5 :], table.iloc[: len(table) // 5]
        hidden = pd.DataFrame(
            np.random.default_rng(0).random(test.shape) < HIDDEN_SHARE, test.index, test.columns
        )
        holed, labels = test.mask(hidden), list(table.select_dtypes(object))
        numbers = [each for each in table if each not in labels]
        fills = {
            "tabunite": Synthesizer(effort=arguments.effort).fit(train).impute(holed),
            "IterativeImputer": iterative_fill(train, holed, labels),
            "most frequent": holed.fillna(train.mode().iloc[0].to_dict()),
        }
        for method, filled in fills.items():
            errors = (
                ((filled[numbers] - test[numbers]) / train[numbers].std())
                .where(hidden[numbers])
                .astype(float)
            )
            scores = {
                "label accuracy": (filled[labels] == test[labels])
                .to_numpy()[hidden[labels].to_numpy()]
                .mean(),
                "RMSE / sd": np.sqrt((errors**2).mean()).mean(),
                "MAE / sd": errors.abs().mean().mean(),
            }
            results.append({"table": name, "method": method, **scores})
    return results


def memory(arguments: argparse.Namespace, folder: Path) -> list[dict[str, Any]]:
    Synthesizer(effort=arguments.effort).fit(orders(5_000)).save(folder / "model")
    rows = arguments.rows or 10_000_000
    command = ["-m", "tabunite", "sample", folder / "model", "--rows", rows, "-o", folder / "out.csv"]
    seconds, _ = timed(subprocess.run, [sys.executable, *map(str, command)], check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return [{"rows": rows, "seconds": seconds, "peak GB": peak / 1e9}]


def main() -> None:
    parts = {part.__name__: part for part in (overhead, where, impute, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=list(parts))
    parser.add_argument(
        "--mirror", type=Path, help="a folder with adult/adult.data and king/kc_house_data.csv"
    )
    parser.add_argument("--rows", type=int, help="fewer rows, for a quick look")
    parser.add_argument("--no-history", action="store_true", help="for `overhead`")
    parser.add_argument("--effort", default="normal")
    arguments = parser.parse_args()
    if arguments.part in ("where", "impute") and not arguments.mirror:
        parser.error(f"{arguments.part} needs --mirror")
    with TemporaryDirectory() as folder:
        print(pd.DataFrame(parts[arguments.part](arguments, Path(folder))).round(4).to_string(index=False))


if __name__ == "__main__":
    main()
