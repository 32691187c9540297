"""Raw files, as their publisher or their owner has them."""

import shutil
from pathlib import Path
from typing import Any

from tabunite.datasets.sources import Source, fetch


def download(out: Path, source: dict[str, Any] | None) -> dict[str, Any]:
    return _notes(out, fetch(Source(**source), out) if source else "needs no download")


def snapshot(out: Path, names: dict[str, str], **files: Path) -> dict[str, Any]:
    for role, path in files.items():
        shutil.copyfile(path, out / f"{role}.{names[role]}")
    return _notes(out, "your own file")


def _notes(out: Path, origin: str) -> dict[str, Any]:
    return {"origin": origin, "bytes": sum(path.stat().st_size for path in out.iterdir())}
