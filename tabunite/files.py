"""Writing files so that no reader sees half of one, and none gains access to one."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir


@contextmanager
def partial_path(folder: Path, name: str) -> Iterator[Path]:
    """A new, hidden name in `folder`. Whatever still has that name after the block is removed."""
    partial = folder / f".{name[:50]}.{secrets.token_hex(4)}.partial"
    try:
        yield partial
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_path(target: Path, source: Path | None = None) -> Iterator[Path]:
    """Yield a private path to write to. `target` gets its bytes only if the block ends without an error.

    An existing `target` keeps its permissions, owner, group and links. If the bytes are real rows from
    `source`, then nobody who cannot read that file can read them.
    """
    old = target.stat() if target.exists() else None
    is_stream = old is not None and not stat.S_ISREG(old.st_mode)
    target = target if is_stream else target.resolve()
    is_fixed = is_stream or (old is not None and not os.access(target.parent, os.W_OK))
    with partial_path(Path(gettempdir()) if is_fixed else target.parent, target.name) as partial:
        partial.touch(exist_ok=False)  # to learn what the umask and the folder give a new file
        wanted = old or partial.stat()
        partial.unlink()  # someone may hold it open already
        partial.touch(0o600, exist_ok=False)
        yield partial
        if is_fixed or (old is not None and old.st_nlink > 1):
            # A rename would cut the other names off, so here alone the finished bytes are copied in place.
            if not is_stream and (mode := _mode_for(target, wanted, source)) != stat.S_IMODE(wanted.st_mode):
                target.chmod(mode)
            _copy_into(target, partial)
            return
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        _hand_over(partial, wanted.st_uid, wanted.st_gid)
        if old is not None and source is None:
            shutil.copystat(target, partial)  # for access lists, which are extended attributes
            os.utime(partial)
        partial.chmod(_mode_for(partial, wanted, source))
        partial.replace(target)


def _hand_over(path: Path, owner: int, group: int) -> None:
    """Only root may give a file away, and others only to a group of their own."""
    for ids in ((-1, group), (owner, -1)) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(path, *ids)


def _mode_for(path: Path, wanted: os.stat_result, source: Path | None) -> int:
    """The `wanted` permissions, less those that would let in more people now than it or `source` does."""

    def allowed_by(other: os.stat_result) -> int:
        if other.st_gid == path.stat().st_gid:
            return other.st_mode
        return other.st_mode & ~0o070 | (other.st_mode & 0o007) << 3  # this group was among its "others"

    mode = stat.S_IMODE(wanted.st_mode) & allowed_by(wanted)
    if source is not None:
        readers = allowed_by(source.stat()) & 0o044
        mode &= 0o700 | readers | readers >> 1 | readers >> 2
    return mode


def _copy_into(target: Path, finished: Path) -> None:
    with finished.open("rb") as new, target.open("rb+" if target.is_file() else "wb") as kept:
        if target.is_file() and (size := finished.stat().st_size) and hasattr(os, "posix_fallocate"):
            os.posix_fallocate(kept.fileno(), 0, size)  # a full disk fails here, before any old byte is lost
        shutil.copyfileobj(new, kept)
        if target.is_file():
            kept.truncate()


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="xmlcharrefreplace")
