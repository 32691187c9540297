"""Getting a publisher's files: from the mirror if it has them, else by download, checked by hash."""

import os
import shutil
import time
import zipfile
from dataclasses import dataclass, field
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.error import HTTPError
from urllib.request import urlopen

from tabunite.errors import TabUniteError
from tabunite.files import atomic_path
from tabunite.hashing import file_sha256

RETRY_PAUSES = (0.5, 2.0)  # seconds before the second and the third attempt
TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Source:
    folder: str  # under TABUNITE_MIRROR
    members: dict[str, str | None]  # the files that are read, by path in the archive, with any known SHA-256
    url: str | None = None  # of a zip archive or of the one member; None if only a mirror can hold them
    sha256: str = ""  # of the archive
    substitutes: dict[str, str] = field(default_factory=dict)  # the same rows as a mirror may hold them


def fetch(source: Source, into: Path) -> str:
    """Put the source's members in the folder `into`, and say where they came from."""
    mirror = _mirror(source)
    archive_name = (source.url or "").rpartition("/")[2]
    if mirror and (mirror / archive_name).is_file():
        _unpack(source, mirror / archive_name, into, origin=str(mirror / archive_name))
        return "mirror"
    for members in (source.members, source.substitutes):
        if mirror and members and all(_unpacked(mirror, member).is_file() for member in members):
            for member, sha256 in members.items():
                _copy(_unpacked(mirror, member), into, sha256, origin=str(_unpacked(mirror, member)))
            return "mirror"
    if source.url is None:
        raise TabUniteError(f"this data set has no download: {_advice(source, ', '.join(source.members))}")
    with TemporaryDirectory(dir=into) as scratch:
        archive = Path(scratch, archive_name)
        try:
            _download(source.url, archive)
        except (OSError, HTTPException) as error:
            raise TabUniteError(
                f"cannot download {source.url} ({getattr(error, 'reason', error)}): "
                f"check the network, or {_advice(source, archive_name)}"
            ) from error
        _unpack(source, archive, into, origin=source.url)
    return source.url


def unpinned_files(source: Source) -> list[Path]:
    """The mirror's copies of members that no hash pins, which may therefore change."""
    mirror = _mirror(source)
    paths = [_unpacked(mirror, name) for name, sha256 in source.members.items() if mirror and not sha256]
    return [path for path in paths if path.is_file()]


def _mirror(source: Source) -> Path | None:
    return Path(root, source.folder).expanduser() if (root := os.environ.get("TABUNITE_MIRROR")) else None


def _advice(source: Source, files: str) -> str:
    return f"put {files} in <folder>/{source.folder}/ and set TABUNITE_MIRROR=<folder>"


def _unpacked(mirror: Path, member: str) -> Path:
    return mirror / member if (mirror / member).is_file() else mirror / Path(member).name


def _download(url: str, target: Path) -> None:
    for pause in (*RETRY_PAUSES, None):
        try:
            with urlopen(url, timeout=TIMEOUT_SECONDS) as response, target.open("wb") as file:
                shutil.copyfileobj(response, file)
                if response.length:  # a connection that drops early reads like the end of the file
                    raise IncompleteRead(b"", response.length)
            return
        except (OSError, HTTPException) as error:
            is_final = isinstance(error, HTTPError) and error.code < 500 and error.code not in (408, 429)
            if pause is None or is_final:
                raise
            time.sleep(pause)


def _copy(file: Path, into: Path, sha256: str | None, origin: str) -> None:
    with atomic_path(into / file.name) as partial:
        shutil.copyfile(file, partial)
        if sha256 is not None:
            _check(partial, sha256, origin)


def _unpack(source: Source, archive: Path, into: Path, origin: str) -> None:
    if archive.name in source.members:  # published as it is
        _copy(archive, into, source.members[archive.name], origin)
        return
    _check(archive, source.sha256, origin)
    with zipfile.ZipFile(archive) as packed:
        for member in source.members:
            with (
                atomic_path(into / Path(member).name) as partial,
                packed.open(member) as reader,
                partial.open("wb") as writer,
            ):
                shutil.copyfileobj(reader, writer)


def _check(path: Path, expected: str, origin: str) -> None:
    if (found := file_sha256(path)) != expected:
        raise TabUniteError(
            f"{origin} has the wrong hash (SHA-256 {found[:12]}..., expected {expected[:12]}...): "
            "put an unchanged copy of the publisher's file in TABUNITE_MIRROR"
        )
