"""Text as a template and the numbers that fill it: `159 [130-188]` is `{} [{}-{}]` with three."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.cells.distinct import only
from tabunite.text.matching import matches
from tabunite.text.numbers import NumberFormat, parse_numbers, spell_numbers

SLOT = "{}"
MOST_SLOTS = 8
_MINUS = "\u2212"
_EXPONENT = r"(?:[eE][-+]\d{1,3})?"
# How a column writes its numbers: the pattern of one, and the decimal mark.
_NOTATIONS = {
    "digits": (r"\d+", "."),
    "decimal comma": (rf"(?:\d{{1,3}}(?:[.\x{{a0}}\x{{202f}} ]\d{{3}})+\b|\d+)(?:,\d+)?{_EXPONENT}", ","),
    "plain": (rf"\d+(?:\.\d+)?{_EXPONENT}", "."),
    "grouped": (rf"(?:\d{{1,3}}(?:[,\x{{a0}}\x{{202f}} ]\d{{3}})+\b|\d+)(?:\.\d+)?{_EXPONENT}", "."),
}


@dataclass(frozen=True)
class Slots:
    templates: np.ndarray  # of each text; None for one that cannot have one
    numbers: pa.Array  # of each text, the list of its numbers as they are written

    @classmethod
    def of(cls, words: pa.Array, notation: str, signed: bool = False) -> Self:
        number = _NOTATIONS[notation][0]
        if signed:  # a dash is a sign only where no number or word comes before it
            words = pc.replace_substring_regex(
                words, r"(^|[\s(\[,;:=<>~≤≥≈/|\x{2013}-])-(\d)", rf"\1{_MINUS}\2"
            )
            number = f"{_MINUS}?{number}"
        is_usable = ~matches(words, r"[{}\x1f]")
        templates = pc.replace_substring_regex(words, number, SLOT).to_numpy(zero_copy_only=False)
        pieces = pc.split_pattern(pc.replace_substring_regex(words, number, "\x1f\\0\x1f"), "\x1f")
        return cls(only(templates, is_usable), pieces)

    def texts(self, chosen: np.ndarray, slot: int) -> pa.Array:
        """What the chosen texts, which share a template, have in one of its slots."""
        return pc.list_element(self.numbers.filter(chosen), 2 * slot + 1)


def find_notation(words: pa.Array) -> str:
    """The one that needs the fewest templates, and then the fewest numbers."""

    def cost(notation: str) -> tuple[int, int]:
        templates = pd.Series(Slots.of(words, notation, signed=True).templates).dropna()
        # Two numbers in brackets are a pair, and two with a space between them are never half of one.
        is_pair = templates.str.fullmatch(r"[A-Z ]*[(\[]\{\}[)\]]|.*\{\}[.,]\{\}[.,]\{\}.*").mean() > 0.5
        return templates.nunique() + 100 * (is_pair and notation != "plain"), templates.str.count(SLOT).sum()

    return min(("plain", "grouped", "decimal comma"), key=cost)


@dataclass(frozen=True)
class SlotFormat:
    number: NumberFormat
    width: int = 0  # of the digits before the point, if they are padded with zeros
    is_whole: bool = False

    def spell(self, numbers: pd.Series) -> pa.Array:
        text = spell_numbers(numbers.round() if self.is_whole else numbers, self.number)
        if not self.width:
            return text
        sign, whole, rest = pc.extract_regex(text, r"^(?P<s>\D?)(?P<w>\d*)(?P<r>.*)$").flatten()
        return pc.binary_join_element_wise(sign, pc.utf8_lpad(whole, self.width, "0"), rest, "")


def read_slot(texts: pa.Array, notation: str) -> tuple[np.ndarray, SlotFormat]:
    """The numbers in one slot, and how they are spelled."""
    point = _NOTATIONS[notation][1]
    bare = pc.replace_substring_regex(texts, rf"^({_MINUS}?)0+(\d)", r"\1\2")
    plain = pc.replace_substring(
        pc.replace_substring_regex(bare, rf"[^\d{point}eE+{_MINUS}-]", ""), point, "."
    )
    numbers = pc.cast(pc.replace_substring(plain, _MINUS, "-"), pa.float64()).to_numpy()
    parsed = parse_numbers(bare, point)
    number = replace(parsed[1], negative="-{}") if parsed else NumberFormat(point)
    widths = pc.utf8_length(pc.replace_substring_regex(texts, rf"^{_MINUS}|\D.*", ""))
    width = 0 if bare.equals(texts) else pc.min(widths).as_py()
    return numbers, SlotFormat(number, width, is_whole=bool((numbers % 1 == 0).all()))


def fill(template: str, texts: Sequence[pa.Array]) -> np.ndarray:
    first, *literals = template.split(SLOT)
    pieces = [piece for pair in zip(texts, literals, strict=True) for piece in pair]
    return pc.binary_join_element_wise(first, *pieces, "").to_numpy(zero_copy_only=False)
