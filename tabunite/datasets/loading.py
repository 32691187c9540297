"""A public data set in one call, for scripts: what the assets do, without Dagster or the store."""

from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

import pandas as pd

from tabunite.datasets.catalog import get_dataset
from tabunite.datasets.sources import fetch
from tabunite.datasets.splitting import DERIVED_FILE, read_split


def load_split(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The train and test rows of a data set, fetched afresh from the mirror or the publisher."""
    dataset = get_dataset(name)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if dataset.source:
            fetch(dataset.source, folder)
        if dataset.derivation:
            resolve_name(dataset.derivation)(folder, folder / DERIVED_FILE)
        train, test, _ = read_split(dataset.reader, folder, dataset.test_share)
    return train, test
