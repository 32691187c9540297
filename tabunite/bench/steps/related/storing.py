"""Many tables in a step's folder, and their graph of keys."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from tabunite.bench.names import table_identifiers
from tabunite.bench.steps import filenames
from tabunite.bench.steps.reading import read_stored
from tabunite.bundle import revive
from tabunite.io.layout import Layout
from tabunite.keys import KeyGraph


def save_tables(frames: Mapping[str, pd.DataFrame], side: Path) -> dict[str, int]:
    """`side` is like `train.*`. Gives each table's number of rows."""
    files = {name: f"{side.stem}.{short}.parquet" for name, short in table_identifiers(frames).items()}
    for name, frame in frames.items():
        # Where the tables were is no part of what they are, and so none of a key.
        replace(Layout.of(frame), origin="", source_notes=()).attach(frame)
        frame.to_parquet(side.with_name(files[name]), index=False)
    filenames.listing(side).write_text(json.dumps(files))
    return {name: len(frame) for name, frame in frames.items()}


def load_tables(side: Path) -> dict[str, pd.DataFrame]:
    return {name: read_stored(path) for name, path in filenames.tables_of(side).items()}


def load_graph(path: Path) -> KeyGraph:
    return revive(KeyGraph, json.loads(path.read_bytes()))
