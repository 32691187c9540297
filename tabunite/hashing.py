"""The identity of a file's contents."""

import hashlib
from pathlib import Path


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_files(path: Path) -> list[Path]:
    """All that holds a source's tables: a folder's files, or a file and any log of a database beside it."""
    if path.is_dir():
        return sorted(
            x for x in path.iterdir() if x.is_file() and not x.name.startswith(".") and _has_rows(x)
        )
    logs = (path.with_name(path.name + ending) for ending in ("-wal", ".wal"))
    return [path, *(log for log in logs if log.is_file() and _has_rows(log))]


def _has_rows(path: Path) -> bool:
    """Even a reader of SQLite leaves an index and an empty log behind."""
    return not path.name.endswith("-shm") and path.stat().st_size > 0


def source_sha256(path: Path) -> str:
    files = source_files(path)
    if files == [path]:
        return file_sha256(path)
    return hashlib.sha256(repr([(each.name, file_sha256(each)) for each in files]).encode()).hexdigest()
