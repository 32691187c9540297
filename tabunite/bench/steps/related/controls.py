"""Yardsticks that learn nothing: the training tables themselves, and their columns shuffled apart."""

from pathlib import Path
from typing import Any

import numpy as np

from tabunite.bench.steps import filenames
from tabunite.bench.steps.related.storing import load_graph, load_tables, save_tables


def real(out: Path, train: Path, keys: Path, seed: int) -> dict[str, Any]:
    return {"rows": save_tables(load_tables(train), out / filenames.SAMPLE_TABLES)}


def independent(out: Path, train: Path, keys: Path, seed: int) -> dict[str, Any]:
    """Keys and lookups stay as they are, so that every row still has its parent."""
    frames, graph, rng = load_tables(train), load_graph(keys), np.random.default_rng(seed)
    for name, own in ((name, graph.tables[name]) for name in frames):
        kept = {x for each in (own.key, *own.unique, *(key.columns for key in own.references)) for x in each}
        for column, cells in () if own.lookup else list(frames[name].items()):
            if column not in kept:
                frames[name][column] = cells.array.take(rng.permutation(len(cells)))
    return {"rows": save_tables(frames, out / filenames.SAMPLE_TABLES)}
