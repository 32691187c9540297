"""The tables that the default model is benchmarked on: the public sets, and three harder shapes."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tabunite import read_table
from tabunite.datasets.catalog import get_dataset
from tabunite.datasets.loading import load_split

FRESH_TABLES = [
    *("adult", "default", "shoppers", "magic", "beijing"),
    *("king", "cabs-5pct", "news-20pct", "credit-5k", "ames", "breast-cancer"),
]
_MOST_ROWS_OF_A_HALF = 20_000


@dataclass(frozen=True)
class Case:
    train: pd.DataFrame
    test: pd.DataFrame
    kinds: dict[str, str]
    target: str | None = None
    target_scale: str = "plain"


def load_case(name: str) -> Case:
    """A data set's name; `NAME:ROWS` for its first training rows; `ames`; `labels-N`; or `columns-N`."""
    name, _, rows = name.partition(":")
    if rows:
        whole = load_case(name)
        return replace(whole, train=whole.train.head(int(rows)))
    if name == "ames":
        return _split(_ames())
    if name.startswith("labels-"):
        products = int(name.removeprefix("labels-"))
        return _split(_orders(products=products, rows=24 * products))
    if name.startswith("columns-"):
        return _split(_sensors(int(name.removeprefix("columns-"))))
    dataset = get_dataset(name)
    return Case(*load_split(name), dataset.kinds, dataset.target, dataset.target_scale)


def load_halves(name: str) -> Case:
    """Two random halves of a whole table, with no kinds declared. `NAME:ROWS` asks for smaller ones."""
    name, _, rows = name.partition(":")
    case = load_case(name)
    table = pd.concat([case.train, case.test], ignore_index=True)
    if name == "ames":
        table = _ames()
    if name == "news-20pct":  # with all its columns, which the published split folds
        table = read_table(Path(os.environ["TABUNITE_MIRROR"]) / "news" / "news_random20pct_60col.csv")
    table, size = (
        table.sample(frac=1, random_state=0),
        min(len(table) // 2, int(rows or _MOST_ROWS_OF_A_HALF)),
    )
    first, second = (half.reset_index(drop=True) for half in (table[:size], table[size : 2 * size]))
    return replace(case, train=first, test=second, kinds={})


def _ames() -> pd.DataFrame:
    houses = read_table(Path(os.environ["TABUNITE_MIRROR"]) / "messy" / "AmesHousing.txt")
    return houses.drop(columns=["Order", "PID"])


def _split(table: pd.DataFrame) -> Case:
    train = table.sample(frac=0.9, random_state=0)
    kinds = {
        name: "number" if pd.api.types.is_numeric_dtype(table[name]) else "category" for name in table.columns
    }
    return Case(train.reset_index(drop=True), table.drop(train.index).reset_index(drop=True), kinds)


def _orders(rows: int, products: int) -> pd.DataFrame:
    """Generated orders: a product, out of many of uneven popularity, sways the channel and the price."""
    rng = np.random.default_rng(0)
    popularity = 1 / (np.arange(products) + 0.3 * products)
    product = rng.choice(products, rows, p=popularity / popularity.sum())
    usual_price, usual_channel = rng.normal(3, 1, products), rng.integers(4, size=products)
    channel = np.where(rng.random(rows) < 0.8, usual_channel[product], rng.integers(4, size=rows))
    price = np.exp(usual_price[product] + rng.normal(0, 0.2, rows))
    return pd.DataFrame(
        {
            "product": np.char.add("product ", product.astype(str)).astype(object),
            "channel": np.array(["shop", "web", "phone", "fair"], object)[channel],
            "price": price.round(2),
            "quantity": 1 + rng.poisson(30 / (price + 10)),
        }
    )


def _sensors(columns: int, rows: int = 2_000) -> pd.DataFrame:
    """Generated readings, each of which follows one of ten hidden causes."""
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(rows, 10))[:, rng.integers(10, size=columns)]
    return pd.DataFrame(np.exp(causes / 2 + rng.normal(0, 0.3, (rows, columns))).round(3)).add_prefix(
        "sensor "
    )
