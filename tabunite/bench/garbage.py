"""Finding the files in the store that nothing refers to."""

import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb

from tabunite.bench.cache.artifacts import PARTIAL, RESUME, read_artifact
from tabunite.bench.cache.home import Home
from tabunite.bench.results import database
from tabunite.errors import TabUniteError

_KEY = re.compile(r"[0-9a-f]{32}")
_RESUME_DAYS = 30
_LATEST_KEYS = """
    SELECT arg_max(run_key, created_at) FROM runs WHERE failure IS NULL
    GROUP BY stage, dataset, encoding, model, effort, policy, settings, seed, sampler_steps, sample"""


@dataclass(frozen=True)
class Garbage:
    path: Path
    why: str

    @property
    def size(self) -> int:
        return sum(path.lstat().st_size for path in (self.path, *self.path.rglob("*")) if not path.is_dir())

    def remove(self) -> None:
        if self.path.is_dir():
            shutil.rmtree(self.path)
        else:
            self.path.unlink()


def find_garbage(home: Home) -> list[Garbage]:
    """Call it while no run uses the store, or that run's unfinished work is among it."""
    kept = _keys_in_use(home)
    found = [
        Garbage(path, why) for path in sorted(home.root.glob("cache/*/*")) if (why := _unused(path, kept))
    ]
    for ledger in ("history", "runs"):
        found += [Garbage(path, "left by a killed run") for path in home.folder(ledger).glob(f".*{PARTIAL}")]
    return found


def _unused(path: Path, kept: set[str]) -> str | None:
    if not _KEY.fullmatch(path.stem) or path.is_symlink():
        return None
    if path.suffix == PARTIAL:
        return "left by a killed run"
    if path.suffix == RESUME:
        is_old = time.time() - path.stat().st_mtime > _RESUME_DAYS * 86_400
        return f"a training not resumed for {_RESUME_DAYS} days" if is_old else None
    if path.suffix or path.name in kept or path.parent.name == "metrics":
        return None
    # A snapshot may be the last copy of a file that its owner has since changed.
    artifact = read_artifact(path)
    is_snapshot = path.parent.name == "raw" and (not artifact or artifact.notes["origin"] == "your own file")
    return None if is_snapshot else "replaced by a newer result"


def _keys_in_use(home: Home) -> set[str]:
    """The latest result of every step, and whatever a link or a view reads."""
    with database.in_memory(home) as connection:
        queries = _LATEST_KEYS, "SELECT path FROM samples"
        texts = [text for query in queries for (text,) in connection.sql(query).fetchall()]
    links = [path for folder in ("tables", "reports") for path in home.folder(folder).rglob("*")]
    texts += [str(link.resolve()) for link in links] + _users_views(home)
    return {key for text in texts for key in _KEY.findall(text)}


def _users_views(home: Home) -> list[str]:
    if not home.database.exists():
        return []
    try:
        with duckdb.connect(home.database, read_only=True) as connection:
            return [sql for (sql,) in connection.sql("SELECT sql FROM duckdb_views()").fetchall()]
    except duckdb.Error as error:
        raise TabUniteError(
            "cannot read results.duckdb to see which files your views use: close it"
        ) from error
