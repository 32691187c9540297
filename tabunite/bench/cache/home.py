"""TABUNITE_HOME: the folder that holds everything the pipeline writes."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock, ReadWriteLock, Timeout

from tabunite.environment import variables
from tabunite.errors import TabUniteError
from tabunite.files import partial_path, write_text

FORMAT_VERSION = 1
IN_USE = "in-use"  # the lock that every run shares, and that `gc` needs alone


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def open(cls, root: Path | None = None) -> Self:
        home = cls(root or variables().home)
        home.root.mkdir(mode=0o700, parents=True, exist_ok=True)  # it will hold copies of real rows
        marker = home.root / "store-format"
        if not marker.exists():
            write_text(marker, f"{FORMAT_VERSION}\n")
        if (found := marker.read_text().strip()) != str(FORMAT_VERSION):
            raise TabUniteError(
                f"{home.root} is a store of format {found!r} and this TabUnite reads format "
                f"{FORMAT_VERSION}: upgrade, or set TABUNITE_HOME to another folder"
            )
        return home

    @property
    def database(self) -> Path:
        return self.root / "results.duckdb"

    def folder(self, *parts: str) -> Path:
        path = self.root.joinpath(*parts)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def lock(self, name: str) -> FileLock:
        """A lock that the operating system holds, so a killed process cannot leave it stuck."""
        return FileLock(self.folder("locks") / name)

    @contextmanager
    def sharing(self, name: str) -> Iterator[None]:
        """Like `lock`, but any number of processes may hold it at once. It waits only for `alone`."""
        with self._shared_lock(name) as lock, lock.read_lock():
            yield

    @contextmanager
    def alone(self, name: str) -> Iterator[bool]:
        """Yield whether nobody is `sharing` this name; if so, nobody can until the block ends."""
        with self._shared_lock(name) as lock:
            is_free = False
            with suppress(Timeout):
                is_free = bool(lock.acquire_write(blocking=False))
            yield is_free

    def _shared_lock(self, name: str) -> closing[ReadWriteLock]:
        # A new one for each holder, so that holders in one process meet as those in two do.
        return closing(ReadWriteLock(self.folder("locks") / name, is_singleton=False))

    def link(self, folder: str, name: str, target: Path) -> Path:
        """Give a stored file a second name that stays the same when the file is recomputed."""
        link = self.folder(folder) / name
        with partial_path(link.parent, link.name) as partial:
            partial.symlink_to(os.path.relpath(target, link.parent))
            partial.replace(link)
        return link
