"""Getting a publisher's files: from the mirror if it has them, else by download, checked by hash."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tabunite.environment import variables
from tabunite.errors import TabUniteError

RETRIES = 2


@dataclass(frozen=True)
class Publication:
    folder: str  # under TABUNITE_MIRROR
    members: dict[str, str | None]  # the files that are read, by path in the archive, with any known SHA-256
    url: str | None = None  # of a zip archive or of the one member; None if only a mirror can hold them
    sha256: str = ""  # of the archive
    substitutes: dict[str, str] = field(default_factory=dict)  # the same rows as a mirror may hold them


def fetch(source: Publication, into: Path) -> str:
    """Put the source's members in the folder `into`, and say where they came from."""
    with TemporaryDirectory(dir=into) as scratch:
        files = _from_mirror(source, Path(scratch))
        for file in files or _from_publisher(source, Path(scratch)):
            file.replace(into / file.name)
    return "mirror" if files else str(source.url)


def unpinned_files(source: Publication) -> list[Path]:
    """The mirror's copies of members that no hash pins, which may therefore change."""
    mirror = _mirror(source)
    paths = [_unpacked(mirror, name) for name, sha256 in source.members.items() if mirror and not sha256]
    return [path for path in paths if path.is_file()]


def _mirror(source: Publication) -> Path | None:
    return root / source.folder if (root := variables().mirror) else None


def _unpacked(mirror: Path, member: str) -> Path:
    return mirror / member if (mirror / member).is_file() else mirror / Path(member).name


def _from_mirror(source: Publication, scratch: Path) -> list[Path]:
    if (mirror := _mirror(source)) is None:
        return []
    if (published := mirror / Path(source.url or "").name).is_file():
        return _members(source, published, scratch)
    for members in (source.members, source.substitutes):
        copies = {_unpacked(mirror, member): sha256 for member, sha256 in members.items()}
        if copies and all(copy.is_file() for copy in copies):
            return [_retrieve(copy, sha256, scratch) for copy, sha256 in copies.items()]
    return []


def _from_publisher(source: Publication, scratch: Path) -> list[Path]:
    wanted = Path(source.url).name if source.url else ", ".join(source.members)
    advice = f"put {wanted} in <folder>/{source.folder}/ and set TABUNITE_MIRROR=<folder>"
    if source.url is None:
        raise TabUniteError(f"this data set has no download: {advice}")
    try:
        return _members(source, source.url, scratch)
    except OSError as error:
        cause: BaseException = error
        while cause.__context__:  # `requests` wraps the plain reason in several errors of its own
            cause = cause.__context__
        raise TabUniteError(
            f"cannot download {source.url} ({cause}): check the network, or {advice}"
        ) from error


def _members(source: Publication, origin: Path | str, scratch: Path) -> list[Path]:
    if (name := Path(origin).name) in source.members:  # published as it is
        return [_retrieve(origin, source.members[name], scratch)]
    _retrieve(origin, source.sha256, scratch, unzip=list(source.members))
    return [scratch / "members" / member for member in source.members]


def _retrieve(origin: Path | str, sha256: str | None, scratch: Path, unzip: list[str] | None = None) -> Path:
    """A checked copy of a file in the mirror, or of the one at a URL."""
    import pooch  # here, so that a cached run does not load it

    pooch.get_logger().setLevel("WARNING")
    name, is_url = Path(origin).name, isinstance(origin, str)
    files = pooch.Pooch(scratch, "", {name: sha256}, {name: str(origin)}, RETRIES if is_url else 0)
    download = pooch.HTTPDownloader(timeout=30, chunk_size=2**20, hooks={"response": _stop_if_refused})

    def transfer(url: str, target: str, _: Any) -> None:
        Path(target).unlink()  # pooch made it readable by its owner alone, and a store may be shared
        download(url, target, None) if is_url else shutil.copyfile(origin, target)

    try:
        files.fetch(name, pooch.Unzip(unzip, "members") if unzip else None, transfer)
    except ValueError as error:
        raise TabUniteError(
            f"{origin} has the wrong hash (its SHA-256 should be {sha256}): "
            "put an unchanged copy of the publisher's file in TABUNITE_MIRROR"
        ) from error
    return scratch / name


def _stop_if_refused(response: Any, **_: Any) -> None:
    """pooch retries every error of `requests`, but to ask again for a missing file cannot help."""
    if 400 <= response.status_code < 500 and response.status_code not in (408, 429):
        raise OSError(f"{response.status_code} {response.reason}")
