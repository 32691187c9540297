import os
from pathlib import Path

import pytest


@pytest.fixture
def mirrored(monkeypatch):
    """The path of a real public file. The test is skipped without it, and so never downloads."""
    mirror = Path(os.environ.get("TABUNITE_MIRROR") or Path(__file__).parents[3] / "shared/data")
    monkeypatch.setenv("TABUNITE_MIRROR", str(mirror))

    def find(*parts):
        path = mirror.joinpath(*parts)
        return path if path.is_file() else pytest.skip(f"no mirror holds {'/'.join(parts)}")

    return find
