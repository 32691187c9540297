"""Words in any script, and one spelling by which to look them up."""

import re
import unicodedata
from functools import lru_cache

# Python counts neither accents nor the vowel signs of Hebrew, Arabic, Indic scripts and Thai as letters.
LETTER = r"(?:[^\W\d_]|[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff\u0e31-\u0e4e])"
WORD = re.compile(rf"{LETTER}+(?:['\u2019\u05f3\u200c-]{LETTER}+)*")
HAN = r"[\u3005\u3400-\u9fff\uf900-\ufaff]"
KANA = r"[\u3041-\u30ff]"
HANGUL = r"[\uac00-\ud7a3]"
EAST_ASIAN = re.compile(f"{HAN}|{KANA}|{HANGUL}")

_ACCENTS = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = {"ı": "i", "đ": "d", "ł": "l", "ø": "o", "\u2019": "'"}


@lru_cache(2**14)
def fold(text: str) -> str:
    """Without case or accents, since the same name is typed as `Şükrü`, `SUKRU` and `sukru`."""
    if text.isascii():
        return text.lower()
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    for letter, plain in _PLAIN_LETTERS.items():
        text = text.replace(letter, plain)
    return unicodedata.normalize("NFC", text)


def folded(words: str) -> frozenset[str]:
    return frozenset(fold(words).split())


def script_of(word: str) -> str:
    """LATIN, CYRILLIC, CJK, HANGUL and so on."""
    script = unicodedata.name(word[0], "LATIN").split()[0]
    return "CJK" if script in ("HIRAGANA", "KATAKANA", "IDEOGRAPHIC") else script
