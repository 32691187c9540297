"""A step's result on disk: a folder of files, and a manifest that vouches for every byte of them."""

import json
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from tabunite.bench.cache.fingerprints import fingerprint
from tabunite.hashing import file_sha256

PARTIAL = ".partial"  # the folder of a result that is being built
RESUME = ".resume"  # the saved state of a training that has not ended
_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Artifact:
    key: str
    folder: Path
    cached: bool
    files: dict[str, str]  # SHA-256 by name
    notes: dict[str, Any]
    seconds: float  # that it took to compute
    cpu_seconds: float | None = None
    ingredients: dict[str, dict[str, Any]] = field(default_factory=dict)  # of its key
    watched: dict[str, str] = field(default_factory=dict)  # SHA-256 of files that it turned out to depend on

    def digest(self, file: str = "") -> str:
        """Of one file, of those that a pattern such as `train.*` matches, or of all."""
        if file in self.files:
            return self.files[file]
        matched = {name: sha256 for name, sha256 in self.files.items() if fnmatchcase(name, file or "*")}
        return fingerprint(matched)

    def faults(self) -> list[Path]:
        """Its own files and its watched ones that are no longer as they were."""
        expected = {self.folder / name: digest for name, digest in (self.files | self.watched).items()}
        return [
            path for path, digest in expected.items() if not path.is_file() or file_sha256(path) != digest
        ]


def write_manifest(partial: Path, folder: Path, record: dict[str, Any]) -> Artifact:
    """Vouch for the files in `partial`, which is about to become `folder`."""
    files = {path.name: file_sha256(path) for path in sorted(partial.iterdir())}
    # Through JSON and back, so that a fresh result is exactly what a later run will read.
    record = json.loads(json.dumps(record | {"files": files}))
    (partial / _MANIFEST).write_text(json.dumps({"check": fingerprint(record), "record": record}))
    return Artifact(folder.name, folder, cached=False, **record)


def read_artifact(folder: Path) -> Artifact | None:
    """What a whole manifest says the folder holds."""
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        if manifest["check"] == fingerprint(manifest["record"]):
            return Artifact(folder.name, folder, cached=True, **manifest["record"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        pass
    return None
