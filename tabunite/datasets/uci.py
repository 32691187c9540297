"""The UCI tables, prepared as in the published benchmarks. Each reader takes the folder of raw files."""

from pathlib import Path

import pandas as pd

from tabunite.datasets import columns


def adult(raw: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    def read(name: str, junk_lines: int) -> pd.DataFrame:
        table = pd.read_csv(raw / name, names=list(columns.ADULT), skiprows=junk_lines, skipinitialspace=True)
        return table.assign(income=table["income"].str.removesuffix("."))

    return read("adult.data", 0), read("adult.test", 1)


def default(raw: Path) -> pd.DataFrame:
    return pd.read_excel(raw / "default of credit card clients.xls", header=1).drop(columns="ID")


def shoppers(raw: Path) -> pd.DataFrame:
    return pd.read_csv(raw / "online_shoppers_intention.csv")


def magic(raw: Path) -> pd.DataFrame:
    return pd.read_csv(raw / "magic04.data", names=list(columns.MAGIC))


def beijing(raw: Path) -> pd.DataFrame:
    return pd.read_csv(raw / "PRSA_data_2010.1.1-2014.12.31.csv").drop(columns="No").dropna(subset="pm2.5")


def news(raw: Path) -> pd.DataFrame:
    (path,) = raw.glob("*.csv")
    table = pd.read_csv(path, skipinitialspace=True)
    folded = {name: _fold(table, f"{name}_is_") for name in ("data_channel", "weekday")}
    return table.assign(**folded)[list(columns.NEWS)]


def _fold(table: pd.DataFrame, prefix: str) -> pd.Series:
    """One label in place of a group of flags. Some articles have no channel, which is a label of its own."""
    flags = table.filter(like=prefix).rename(columns=lambda name: name.removeprefix(prefix))
    return flags.idxmax(axis="columns").where(flags.any(axis="columns"), "other")
