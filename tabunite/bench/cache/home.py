"""TABUNITE_HOME: the folder that holds everything the pipeline writes."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock

from tabunite.errors import TabUniteError
from tabunite.files import atomic_path, home_path

FORMAT_VERSION = 1
IN_USE = "in-use"  # the lock that every run shares, and that `gc` needs alone


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def open(cls, root: Path | None = None) -> Self:
        home = cls(root or home_path())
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
        with (self.folder("locks") / name).open("a+") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            yield

    @contextmanager
    def alone(self, name: str) -> Iterator[bool]:
        """Yield whether nobody is `sharing` this name; if so, nobody can until the block ends."""
        with (self.folder("locks") / name).open("a+") as file:
            is_free = False
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                is_free = True
            yield is_free

    def link(self, folder: str, name: str, target: Path) -> Path:
        """Give a stored file a second name that stays the same when the file is recomputed."""
        link = self.folder(folder) / name
        with atomic_path(link) as partial:
            partial.symlink_to(os.path.relpath(target, link.parent))
        return link


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")
