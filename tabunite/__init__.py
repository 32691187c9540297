"""Synthetic tables: rows that behave like a real table's and belong to nobody."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tabunite.errors import CheckFailedError, TabUniteError
from tabunite.version import __version__

if TYPE_CHECKING:
    from tabunite.evaluation import evaluate
    from tabunite.io.reading import read_table
    from tabunite.io.tables import read_tables, write_tables
    from tabunite.io.writing import write_table
    from tabunite.synthesizer import Synthesizer

__all__ = [
    "CheckFailedError",
    "Synthesizer",
    "TabUniteError",
    "__version__",
    "evaluate",
    "read_table",
    "read_tables",
    "write_table",
    "write_tables",
]

# Loaded on first use, so that `tabunite --help` and a cached run never pay for pandas or torch.
_HOMES = {
    "Synthesizer": "tabunite.synthesizer",
    "evaluate": "tabunite.evaluation",
    "read_table": "tabunite.io.reading",
    "read_tables": "tabunite.io.tables",
    "write_table": "tabunite.io.writing",
    "write_tables": "tabunite.io.tables",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tabunite' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
