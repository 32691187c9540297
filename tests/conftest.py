import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer

LONGEST = ("test_every_model", "test_daemon", "test_cluster", "test_crashes", "test_wheel", "test_docs")


def pytest_collection_modifyitems(items):
    """The longest files start first, so that no worker ends on one while the others have nothing to do."""
    items.sort(key=lambda item: item.path.stem not in LONGEST)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def members(rng):
    """Three unrelated columns, to which a test adds the one it is about."""
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, 400),
            "tier": rng.choice(["bronze", "copper", "tin"], 400),
            "fee": rng.uniform(5, 500, 400).round(2),
        }
    )


@pytest.fixture
def look_alike(tmp_path):
    """Rows from a saved and reloaded model that learns no dependence, so any that shows is a rule's work."""

    def make(frame, rows=600, kinds=None, rules=(), **sampling):
        Synthesizer("independent").fit(frame, kinds, rules).save(tmp_path / "model.tabunite")
        return Synthesizer.load(tmp_path / "model.tabunite").sample(rows, seed=1, **sampling)

    return make
