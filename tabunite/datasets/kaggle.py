"""The VSA+GAN paper's tables that began on Kaggle. Each reader takes the folder of raw files."""

import re
from io import StringIO
from pathlib import Path

import pandas as pd

from tabunite.datasets import columns
from tabunite.errors import TabUniteError

CABS_ROWS = 1_458_644


def king(raw: Path) -> pd.DataFrame:
    """From Kaggle's CSV or OpenML's ARFF, which is the same rows under another header."""
    (path,) = raw.glob("*house*")
    rows = re.split(r"(?im)^(?:@data\s*|id,date,.*)$", path.read_text(), maxsplit=1)[-1]
    table = pd.read_csv(StringIO(rows.replace("'", '"')), names=["id", *columns.KING], comment="%")
    return table.drop(columns="id").assign(date=pd.to_datetime(table["date"], format="%Y%m%dT%H%M%S"))


def credit(raw: Path) -> pd.DataFrame:
    (path,) = raw.glob("*.csv")
    return pd.read_csv(path)


def cabs(raw: Path) -> pd.DataFrame:
    """Without the drop-off time, which gives the duration away."""
    (path,) = raw.glob("train*")
    return pd.read_csv(path, usecols=list(columns.CABS), parse_dates=["pickup_datetime"])


def whole_cabs(raw: Path) -> pd.DataFrame:
    """No hash of this file is known, so its length is what keeps a part from passing for the whole."""
    table = cabs(raw)
    if len(table) != CABS_ROWS:
        raise TabUniteError(
            f"cabs/train.csv has {len(table):,} rows and Kaggle's has {CABS_ROWS:,}: "
            "list a part of it in a suite as a table of your own"
        )
    return table
