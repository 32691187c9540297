"""The cache: a step is computed once for its inputs, settings and code, and checked whenever it is reused."""

import json
import logging
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tabunite.bench.cache import ledgers
from tabunite.bench.cache.artifacts import PARTIAL, RESUME, Artifact, read_artifact, write_manifest
from tabunite.bench.cache.context import StepContext
from tabunite.bench.cache.fingerprints import Code, fingerprint
from tabunite.bench.cache.home import Home
from tabunite.errors import TabUniteError
from tabunite.files import write_text
from tabunite.hashing import source_sha256
from tabunite.io.locations import Url

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    """A call of `function(out, **inputs, **files, **urls, **settings, **plugins)`, which fills a folder."""

    stage: str
    function: str  # module:function; it returns notes on what it made
    inputs: Mapping[str, tuple["Step", str]] = field(default_factory=dict)  # a step's file, or "" for all
    files: Mapping[str, Path] = field(default_factory=dict)  # or folders, from outside the store
    settings: Mapping[str, Any] = field(default_factory=dict)
    plugins: Mapping[str, str] = field(default_factory=dict)  # module:name of code that the function loads
    calls: Sequence[str] = ()  # module:name of code that it finds by itself, with no import to follow
    about: Mapping[str, Any] = field(default_factory=dict)  # describes the step in `runs`; no part of the key
    has_context: bool = False  # the function also takes `context`, which never changes its result
    limit_seconds: float | None = None  # for a program that it launches
    urls: Mapping[str, Url] = field(default_factory=dict)  # of databases, which every run reads anew

    def __str__(self) -> str:
        names = [self.about.get(column) for column in ("dataset", "model", "encoding")]
        return " ".join(filter(None, [*names, self.stage]))

    @property
    def modules(self) -> list[str]:
        return [name.partition(":")[0] for name in (self.function, *self.plugins.values(), *self.calls)]

    def lineage(self) -> Iterator["Step"]:
        """All that it reads, however indirectly, and last itself. A shared input comes more than once."""
        for step, _ in self.inputs.values():
            yield from step.lineage()
        yield self


class Store:
    """One run's view of the cache. Within it, each step is checked or computed once and logged in `runs`."""

    def __init__(
        self,
        home: Home,
        run_id: str | None = None,
        code: Code | None = None,
        launch: Callable[..., Any] | None = None,
    ) -> None:
        self.home = home
        self.code = code or Code()
        self.run_id = run_id or str(uuid.uuid4())
        self._launch = launch
        self._whole: dict[str, Artifact] = {}
        self._visited: dict[str, Artifact] = {}
        self._outside: dict[Path, str] = {}
        self._readings: dict[str, str] = {}
        self._unlogged: list[dict[str, Any]] = []

    def get(self, step: Step) -> Artifact:
        """The step's result, computing whatever is missing, stale or damaged on the way to it."""
        sources = {name: self.get(source) for name, (source, _) in step.inputs.items()}
        row = {**step.about, "run_id": self.run_id, "stage": step.stage}
        started = time.perf_counter()
        try:
            row["code_version"] = self.code.fingerprint(step.modules)
            if step.urls:
                self._read_anew(step, sources)
            key = row["run_key"] = self.key(step, sources)
            visit = fingerprint([key, step.about])  # two models may come to the same key
            if visit in self._visited:
                return self._visited[visit]
            artifact = self._visited[visit] = self._find_or_compute(step, key, sources)
        except Exception as error:
            self._note(ledgers.run_row(row, time.perf_counter() - started, failure=cause(error)))
            raise
        row |= {"cached": artifact.cached, "device": artifact.notes.get("device")}
        self._note(ledgers.run_row(row, time.perf_counter() - started))
        return artifact

    def _note(self, row: dict[str, Any]) -> None:
        # Hits wait for company: at a file each, a nightly run would slow every query down within weeks.
        self._unlogged.append(row)
        if not row["cached"]:
            self.flush()

    def flush(self) -> None:
        """Enter in `runs` the cache hits that are not there yet."""
        rows, self._unlogged = self._unlogged, []
        if rows:
            ledgers.append(self.home, "runs", rows)

    def find(self, step: Step) -> Artifact | None:
        """The step's result if it and all that it reads are up to date. Nothing is computed or logged."""
        sources = self.find_sources(step)
        if len(sources) < len(step.inputs) or not all(path.exists() for path in step.files.values()):
            return None
        return self._stored(step, self.key(step, sources))

    def find_sources(self, step: Step) -> dict[str, Artifact]:
        return {name: found for name, (source, _) in step.inputs.items() if (found := self.find(source))}

    def key(self, step: Step, sources: Mapping[str, Artifact]) -> str:
        """That of a step which reads a database also covers what the latest reading gave."""
        key = self._own_key(step, sources)
        return (self._readings.get(key) or self._last_reading(key).get("key", key)) if step.urls else key

    def _own_key(self, step: Step, sources: Mapping[str, Artifact]) -> str:
        digests, code = self._digests(step, sources), self.code.fingerprint(step.modules)
        return fingerprint([step.stage, step.function, step.plugins, step.settings, digests, code])

    def _last_reading(self, own_key: str) -> dict[str, str]:
        path = self.home.folder("readings") / own_key
        return json.loads(path.read_bytes()) if path.exists() else {}

    def _read_anew(self, step: Step, sources: Mapping[str, Artifact]) -> None:
        """Only reading a database shows whether it changed. All of a run's processes share one reading."""
        own_key = self._own_key(step, sources)
        if own_key in self._readings:
            return
        with self.home.lock(own_key):
            if (last := self._last_reading(own_key)).get("run_id") != self.run_id:
                made = self._compute(step, self.folder(step, own_key), sources)
                last = {"run_id": self.run_id, "key": (key := fingerprint([own_key, made.digest()]))}
                with self.home.lock(key):
                    if self._stored(step, key):
                        shutil.rmtree(made.folder)
                    else:
                        shutil.rmtree(folder := self.folder(step, key), ignore_errors=True)
                        self._whole[key] = replace(made, key=key, folder=made.folder.rename(folder))
                write_text(self.home.folder("readings") / own_key, json.dumps(last))
        self._readings[own_key] = last["key"]

    def ingredients(self, step: Step, sources: Mapping[str, Artifact]) -> dict[str, Mapping[str, Any]]:
        """What the key is made of, part by part, to tell later why it changed."""
        code = self.code.parts(step.modules)
        return {"input": self._digests(step, sources), "setting": {**step.settings, **step.plugins}, **code}

    def folder(self, step: Step, key: str) -> Path:
        return self.home.folder("cache", step.stage) / key

    def _digests(self, step: Step, sources: Mapping[str, Artifact]) -> dict[str, str]:
        digests = {name: sources[name].digest(file) for name, (_, file) in step.inputs.items()}
        digests |= {name: str(url) for name, url in step.urls.items()}  # as text it has no password
        return digests | {name: self._outside_digest(path) for name, path in step.files.items()}

    def _outside_digest(self, path: Path) -> str:
        if path not in self._outside:
            if not path.exists():
                raise TabUniteError(f"{path}: no such file (a path starts from the suite file's folder)")
            self._outside[path] = source_sha256(path)
        return self._outside[path]

    def _stored(self, step: Step, key: str) -> Artifact | None:
        if key not in self._whole and (found := read_artifact(self.folder(step, key))) and not found.faults():
            self._whole[key] = found
        return self._whole.get(key)

    def _find_or_compute(self, step: Step, key: str, sources: Mapping[str, Artifact]) -> Artifact:
        if found := self._stored(step, key):
            return found
        with self.home.lock(key):
            # Another run may have computed it while this one waited.
            return self._stored(step, key) or self._compute(step, self.folder(step, key), sources)

    def _compute(self, step: Step, folder: Path, sources: Mapping[str, Artifact]) -> Artifact:
        partial, resume = folder.with_suffix(PARTIAL), folder.with_suffix(RESUME)
        arguments: dict[str, Any] = {
            name: sources[name].folder / file for name, (_, file) in step.inputs.items()
        }
        arguments |= {**step.files, **step.urls}
        context = StepContext(resume, self.home.folder("locks"), self._launch, step.limit_seconds)
        extras = {"context": context} if step.has_context else {}
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        try:
            function = resolve_name(step.function)
            started = _clocks()
            notes = function(partial, **arguments, **step.settings, **step.plugins, **extras)
            seconds, cpu_seconds = (
                now - then + carried
                for now, then, carried in zip(_clocks(), started, context.extra_seconds, strict=True)
            )
            for path in step.files.values():
                if source_sha256(path) != self._outside[path]:
                    raise TabUniteError(f"{path} changed during the run: run again")
            record = {"notes": notes, "seconds": seconds, "cpu_seconds": cpu_seconds}
            record |= {"ingredients": self.ingredients(step, sources), "watched": context.watched}
            artifact = write_manifest(partial, folder, record)
            shutil.rmtree(folder, ignore_errors=True)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        shutil.rmtree(resume, ignore_errors=True)
        _log.info("%s: computed in %.1f s", step, seconds)
        return artifact


def _clocks() -> tuple[float, float]:
    """By the clock, and on the CPU with the programs that this one started."""
    return time.perf_counter(), sum(os.times()[:4])


def cause(error: BaseException) -> str:
    """One line that says why a step failed."""
    text = " ".join(str(error).split())
    return text if isinstance(error, TabUniteError | OSError) else f"{type(error).__name__}: {text}"
