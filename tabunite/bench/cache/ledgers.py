"""The append-only records, `history` and `runs`: folders of small Parquet files that are written once."""

import hashlib
import platform
import resource
import sys
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tabunite.bench.cache.fingerprints import library_versions
from tabunite.bench.cache.home import Home
from tabunite.files import atomic_path
from tabunite.hashing import file_sha256
from tabunite.version import __version__

_TEXT, _WHOLE, _NUMBER, _TIME = pa.string(), pa.int64(), pa.float64(), pa.timestamp("us")
_TRIAL = {
    **dict.fromkeys(("model", "effort", "policy", "settings"), _TEXT),
    **dict.fromkeys(("seed", "sampler_steps", "sample"), _WHOLE),
}
SCHEMAS = {
    "history": pa.schema(
        {"dataset": _TEXT, "split": _TEXT, **_TRIAL, "metric": _TEXT, "value": _NUMBER}
        | {"run_key": _TEXT, "code_version": _TEXT, "created_at": _TIME, "data_version": _TEXT}
        | {"is_control": pa.bool_(), "failed_checks": pa.list_(_TEXT), "sample_path": _TEXT, "entry": _TEXT}
    ),
    "runs": pa.schema(
        {"run_id": _TEXT, "stage": _TEXT, "dataset": _TEXT, "encoding": _TEXT, **_TRIAL}
        | {"cached": pa.bool_(), "failure": _TEXT, "seconds": _NUMBER, "peak_memory_mb": _NUMBER}
        | {"device": _TEXT, "versions": pa.map_(_TEXT, _TEXT), "run_key": _TEXT, "code_version": _TEXT}
        | {"created_at": _TIME}
    ),
}
_LIBRARIES = ("torch", "numpy", "pandas", "sklearn", "xgboost", "duckdb", "dagster")


def append(home: Home, ledger: str, rows: Sequence[Mapping[str, Any]]) -> None:
    now, sink = _now(), pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist([{"created_at": now, **row} for row in rows], SCHEMAS[ledger]), sink)
    contents = sink.getvalue().to_pybytes()
    # The name carries the digest, which is how `tidy` tells a damaged file.
    name = f"{time.time_ns()}-{hashlib.sha256(contents).hexdigest()[:16]}.parquet"
    with atomic_path(home.folder(ledger) / name) as partial:
        partial.write_bytes(contents)


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def tidy(home: Home, ledger: str) -> None:
    """Make a ledger readable: one damaged file, or none at all, would fail every query on it."""
    folder = home.folder(ledger)
    with home.lock(f"tidy-{ledger}"):
        for path in list(folder.glob("*.parquet")):
            if file_sha256(path)[:16] != path.stem.rpartition("-")[2]:
                path.rename(path.with_suffix(".damaged"))
        if not any(folder.glob("*.parquet")):
            append(home, ledger, [])


def peak_memory_mb() -> float:
    """The most that this process has held so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def run_row(step: Mapping[str, Any], seconds: float, failure: str | None = None) -> dict[str, Any]:
    versions = {"tabunite": __version__, "python": platform.python_version()}
    versions |= {name: " ".join(library_versions(name)) for name in _LIBRARIES}
    measured = {"seconds": seconds, "peak_memory_mb": peak_memory_mb(), "versions": versions}
    return {"cached": False, **step, **measured, "failure": failure, "created_at": _now()}
