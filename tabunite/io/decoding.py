"""A file's bytes as text, unless they are too many or are not text in that encoding."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from tabunite.errors import TabUniteError
from tabunite.io.limits import MAX_LINE_BYTES, check_lines, check_unpacked

_ALPHABETS = "\u0370-\u06ff\u0e00-\u0e7f"  # from Greek to Arabic, and Thai
_SIGNS = "\xa1-\xa9\xab\xac\xaf\xb1\xb3\xb6\xb8\xb9\xbb-\xbf\u201a\u2020\u2021\u2030\u2039\u203a"
_LETTER = r"[^\W\d_]"
# What no language writes, and a wrong encoding makes of many words.
_GARBLED = re.compile(
    "[\x80-\x9f\u2500-\u259f\ue000-\uf8ff]"  # control codes, the lines of boxes, and private use
    f"|[{_SIGNS}\xc0-\u024f]{{4}}|^[{_SIGNS}\xc0-\u024f]{{3}}$"  # accents without a plain letter among them
    f"|{_LETTER}[{_SIGNS}]+{_LETTER}"
    f"|[a-z][{_ALPHABETS}]|[{_ALPHABETS}][a-z]|[A-Za-z][\u4e00-\u9fff\uac00-\ud7af\uff61-\uff9f][a-z]"
    "|[\u0430-\u044f][\u0410-\u042f]{2}|[\u0430-\u044f][\u0410-\u042f]$"  # Cyrillic with its cases swapped
)


def decode(path: Path, encoding: str | None) -> tuple[str, str, bool]:
    """The text, its encoding, and whether it has a byte-order mark."""
    from bs4.dammit import UnicodeDammit

    try:
        given = codecs.lookup(encoding or "utf-8").name
    except LookupError:
        raise TabUniteError(f"unknown encoding {encoding!r}: give one such as cp1251 or gbk") from None
    if not (data := unpacked(path)):
        return "", given, False
    # A byte-order mark, or letters in valid UTF-8, are no accident: they outrank a wrong `encoding`.
    decoded = UnicodeDammit(data, [given] * data.isascii(), user_encodings=["utf-8", given, "cp1252"])
    text, found = decoded.unicode_markup, decoded.original_encoding or given
    has_mark = decoded.detector.sniffed_encoding is not None
    is_sure = has_mark or found == "utf-8"
    is_guessed = found != given if encoding else not found.startswith(("utf", "cp1252"))
    is_wrong = not is_sure and (is_guessed or _is_garbled(text or "", data))
    if text is None or decoded.contains_replacement_characters or is_wrong:
        expected = encoding or "UTF-8 or Windows-1252"
        raise TabUniteError(f"{path} is not text in {expected}: save it as UTF-8, or give its --encoding")
    if "\0" in text:
        raise TabUniteError(f"{path} holds NUL bytes, so it is not text: use CSV, TSV, Parquet or Excel")
    return text, found, has_mark


def unpacked(path: Path) -> bytes:
    _measure(path)
    return b"".join(_blocks(path))


def _blocks(path: Path) -> Iterator[bytes]:
    with pa.input_stream(path) as stream:  # unpacks by the file's extension
        try:
            yield from iter(lambda: stream.read(MAX_LINE_BYTES), b"")
        except OSError as error:
            raise TabUniteError(f"{path} cannot be read to its end: {error}") from error


def _measure(path: Path) -> None:
    """Refuse what is too large, without holding it."""
    size = lines = 0
    for block in _blocks(path):
        ends = block.count(b"\n") or block.count(b"\r")
        size, lines = size + len(block), lines + ends
        check_unpacked(size, path)
        check_lines(lines, 0 if ends else len(block), path)


def _is_garbled(text: str, data: bytes) -> bool:
    words = {word for word in re.split(r'[\s,;|"]', text[: 2**20]) if not word.isascii()}
    has_lost_its_lines = b"\n" in data and "\n" not in text
    return has_lost_its_lines or sum(bool(_GARBLED.search(word)) for word in words) > 0.25 * len(words)
