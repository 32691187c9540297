from types import SimpleNamespace

import pandas as pd
import pytest

from tabunite.bench.papers.selection import select_published
from tabunite.bench.papers.specs import SPECS
from tabunite.bench.papers.writing import write


@pytest.fixture
def result():
    def make(model, dataset, values, **fields):
        usual = {"train_rows": None, "effort": "quick", "policy": "paper", "settings": {}, "seed": 0}
        about = {"model": model, "dataset": dataset, "is_control": model in ("real", "independent")}
        return usual | about | {"sampler_steps": None, "values": values} | fields

    return make


@pytest.fixture
def written(tmp_path):
    """Writes a report in every format and reads it back."""

    def make(name, results, **files):
        write(tmp_path, name, results, select_published(SPECS[name]), **files)
        return SimpleNamespace(
            tidy=pd.read_parquet(tmp_path / f"{name}.parquet"),
            markdown=(tmp_path / f"{name}.md").read_text(encoding="utf-8"),
            latex=(tmp_path / f"{name}.tex").read_text(encoding="utf-8"),
            png=tmp_path / f"{name}.png",
        )

    return make
