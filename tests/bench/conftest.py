import pytest

from tabunite.bench.cache.home import Home


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A store whose path has every character that SQL or a glob could take for its own."""
    monkeypatch.setenv("TABUNITE_HOME", str(tmp_path / "it's [a] home" / "model=x"))
    return Home.open()
