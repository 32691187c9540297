"""Raw files, as their publisher or their owner has them."""

import shutil
from pathlib import Path
from typing import Any

from tabunite.bench.cache.context import StepContext
from tabunite.datasets.sources import Publication, fetch, unpinned_files
from tabunite.hashing import file_sha256


def download(out: Path, source: dict[str, Any] | None, context: StepContext) -> dict[str, Any]:
    if source is None:
        return _notes(out, "needs no download")
    published = Publication(**source)
    context.watched = {str(path.absolute()): file_sha256(path) for path in unpinned_files(published)}
    return _notes(out, fetch(published, out))


def snapshot(out: Path, names: dict[str, str], **files: Path) -> dict[str, Any]:
    for role, path in files.items():
        # With a dot between them, a name that has no extension would become one.
        shutil.copyfile(path, out / f"{role}-{names[role]}")
    return _notes(out, "your own file")


def _notes(out: Path, origin: str) -> dict[str, Any]:
    return {"origin": origin, "bytes": sum(path.stat().st_size for path in out.iterdir())}
