"""The tables that the default model is benchmarked on: the public sets, and three harder shapes."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tabunite import read_table
from tabunite.datasets.catalog import get_dataset
from tabunite.datasets.loading import load_split


@dataclass(frozen=True)
class Case:
    train: pd.DataFrame
    test: pd.DataFrame
    kinds: dict[str, str]
    target: str | None = None
    target_scale: str = "plain"


def load_case(name: str) -> Case:
    """A data set's name; `NAME:ROWS` for its first training rows; `ames`; or `labels-5000`."""
    name, _, rows = name.partition(":")
    if rows:
        whole = load_case(name)
        return replace(whole, train=whole.train.head(int(rows)))
    if name == "ames":
        houses = read_table(Path(os.environ["TABUNITE_MIRROR"]) / "messy" / "AmesHousing.txt")
        return _split(houses.drop(columns=["Order", "PID"]))
    if name == "labels-5000":
        return _split(_orders())
    dataset = get_dataset(name)
    return Case(*load_split(name), dataset.kinds, dataset.target, dataset.target_scale)


def _split(table: pd.DataFrame) -> Case:
    train = table.sample(frac=0.9, random_state=0)
    kinds = {
        name: "number" if pd.api.types.is_numeric_dtype(table[name]) else "category" for name in table.columns
    }
    return Case(train.reset_index(drop=True), table.drop(train.index).reset_index(drop=True), kinds)


def _orders(rows: int = 60_000, products: int = 5_000) -> pd.DataFrame:
    """Generated orders: a product, out of 5,000 of uneven popularity, sways the channel and the price."""
    rng = np.random.default_rng(0)
    popularity = 1 / (np.arange(products) + 1_500)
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
