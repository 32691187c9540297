"""The cache: a step is computed once for its inputs, settings and code, and checked whenever it is reused."""

import json
import logging
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tabunite.datasets.hashing import file_sha256
from tabunite.errors import TabUniteError
from tabunite.store import ledgers
from tabunite.store.fingerprints import Code, fingerprint
from tabunite.store.home import Home

_MANIFEST = "manifest.json"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    """A call of `function(out, **inputs, **files, **settings, **plugins)` that fills the folder `out`."""

    stage: str
    function: str  # module:function; it returns notes on what it made
    inputs: Mapping[str, tuple["Step", str]] = field(default_factory=dict)  # a step's file, or "" for all
    files: Mapping[str, Path] = field(default_factory=dict)  # from outside the store
    settings: Mapping[str, Any] = field(default_factory=dict)
    plugins: Mapping[str, str] = field(default_factory=dict)  # module:name of code that the function loads
    about: Mapping[str, Any] = field(default_factory=dict)  # describes the step in `runs`; no part of the key

    def __str__(self) -> str:
        names = [self.about.get(column) for column in ("dataset", "model", "encoding")]
        return " ".join(filter(None, [*names, self.stage]))

    @property
    def modules(self) -> list[str]:
        return [name.partition(":")[0] for name in (self.function, *self.plugins.values())]

    def lineage(self) -> Iterator["Step"]:
        yield self
        for step, _ in self.inputs.values():
            yield from step.lineage()


@dataclass(frozen=True)
class Artifact:
    key: str
    folder: Path
    files: dict[str, str]  # SHA-256 by name
    notes: dict[str, Any]
    seconds: float  # that it took to compute
    cached: bool

    def digest(self, file: str = "") -> str:
        return self.files[file] if file else fingerprint(self.files)


class Store:
    """One run's view of the cache. Within it, each step is checked or computed once and logged in `runs`."""

    def __init__(self, home: Home, run_id: str | None = None, code: Code | None = None) -> None:
        self.home = home
        self.code = code or Code()
        self.run_id = run_id or str(uuid.uuid4())
        self._seen: dict[str, Artifact] = {}
        self._outside: dict[Path, str] = {}

    def get(self, step: Step) -> Artifact:
        """The step's result, computing whatever is missing, stale or damaged on the way to it."""
        inputs = {name: (self.get(source), file) for name, (source, file) in step.inputs.items()}
        row = {**step.about, "run_id": self.run_id, "stage": step.stage}
        started = time.perf_counter()
        try:
            row["code_version"] = self.code.fingerprint(step.modules)
            digests = {name: artifact.digest(file) for name, (artifact, file) in inputs.items()}
            digests |= {name: self._outside_digest(path) for name, path in step.files.items()}
            parts = [step.stage, step.function, step.plugins, step.settings, digests, row["code_version"]]
            key = row["run_key"] = fingerprint(parts)
            visit = fingerprint([key, step.about])  # two models may come to the same key
            if visit in self._seen:
                return self._seen[visit]
            paths = {name: artifact.folder / file for name, (artifact, file) in inputs.items()}
            artifact = self._seen[visit] = self._find_or_compute(step, key, paths)
        except Exception as error:
            ledgers.log_run(self.home, row, time.perf_counter() - started, failure=cause(error))
            raise
        row |= {"cached": artifact.cached, "device": artifact.notes.get("device")}
        ledgers.log_run(self.home, row, time.perf_counter() - started)
        return artifact

    def _outside_digest(self, path: Path) -> str:
        if path not in self._outside:
            if not path.is_file():
                raise TabUniteError(f"{path}: no such file (a path starts from the suite file's folder)")
            self._outside[path] = file_sha256(path)
        return self._outside[path]

    def _find_or_compute(self, step: Step, key: str, inputs: dict[str, Path]) -> Artifact:
        folder = self.home.folder("cache", step.stage) / key
        if found := _find(folder):
            return found
        with self.home.lock(key):
            # Another run may have computed it while this one waited.
            return _find(folder) or self._compute(step, folder, inputs)

    def _compute(self, step: Step, folder: Path, inputs: dict[str, Path]) -> Artifact:
        partial = folder.with_suffix(".partial")
        for leftover in (partial, folder):
            shutil.rmtree(leftover, ignore_errors=True)
        partial.mkdir()
        try:
            function = resolve_name(step.function)
            started = time.perf_counter()
            notes = function(partial, **inputs, **step.files, **step.settings, **step.plugins)
            seconds = time.perf_counter() - started
            for path in step.files.values():
                if file_sha256(path) != self._outside[path]:
                    raise TabUniteError(f"{path} changed during the run: run again")
            files = {path.name: file_sha256(path) for path in sorted(partial.iterdir())}
            # Through JSON and back, so that a fresh result is exactly what a later run will read.
            record = json.loads(json.dumps({"files": files, "notes": notes, "seconds": seconds}))
            (partial / _MANIFEST).write_text(json.dumps({"check": fingerprint(record), "record": record}))
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        _log.info("%s: computed in %.1f s", step, seconds)
        return Artifact(folder.name, folder, cached=False, **record)


def _find(folder: Path) -> Artifact | None:
    """What the folder holds, if every byte is as it was written."""
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        record = manifest["record"]
        if manifest["check"] == fingerprint(record) and all(
            file_sha256(folder / name) == digest for name, digest in record["files"].items()
        ):
            return Artifact(folder.name, folder, cached=True, **record)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        pass
    return None


def cause(error: BaseException) -> str:
    """One line that says why a step failed."""
    text = " ".join(str(error).split())
    return text if isinstance(error, TabUniteError | OSError) else f"{type(error).__name__}: {text}"
