"""A public data set in one call, for scripts: what the assets do, without Dagster or the store."""

from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

from tabunite.datasets.catalog import get_dataset
from tabunite.datasets.related import split_related
from tabunite.datasets.sources import fetch
from tabunite.datasets.splitting import DERIVED_FILE, read_split


def load_split(name: str) -> tuple[Any, Any]:
    """The train and test rows of a data set, fetched afresh from the mirror or the publisher.

    Each is a DataFrame, or for related tables a dict of them.
    """
    dataset = get_dataset(name)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if dataset.source:
            fetch(dataset.source, folder)
        if dataset.derivation:
            resolve_name(dataset.derivation)(folder, folder / DERIVED_FILE)
        if dataset.is_related:
            frames = resolve_name(dataset.reader)(folder, dataset.settings)
            return split_related(frames, dataset.settings, dataset.test_share)[:2]
        train, test, _ = read_split(dataset.reader, folder, dataset.test_share)
    return train, test
