"""Rows as GReaT's sentences, "age is 39, job is clerk", and back (Borisov et al. 2023, section 3.1)."""

import random
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from be_great.great_dataset import GReaTDataset
from be_great.great_start import CategoricalStart, RandomStart
from be_great.great_utils import _convert_text_to_tabular_data

from tabunite.encoding.labels import Labels
from tabunite.encoding.plain import PlainEncoder
from tabunite.models.baselines.great_llm import Vocabulary

# What the package's parser takes for an empty cell, and gives for a column that a sentence leaves out.
_MISSING, _UNWRITTEN = "None", "placeholder"
_SIGNIFICANT_DIGITS = 7


@dataclass(frozen=True)
class Grammar:
    """How a table is spelled, and how its sentences start. It holds label shares, but no row's numbers."""

    labels: dict[str, list[str] | None]  # by column; None for a column of numbers
    with_gaps: list[str]  # the columns of numbers that have empty cells
    start_column: str | None  # the last label column that varies, which is where a class usually is
    start_shares: dict[str, float]

    @classmethod
    def fit(cls, encoder: PlainEncoder, cells: np.ndarray) -> Self:
        names = _parsable(encoder.columns)
        labels = dict(zip(names, map(_label_words, encoder.columns.values()), strict=True))
        with_gaps = [name for name, column in zip(names, cells.T, strict=True) if np.isnan(column).any()]
        for (name, words), column in reversed(list(zip(labels.items(), cells.T, strict=True))):
            if words and len(words) > 1:
                shares = np.bincount(column.astype(int), minlength=len(words)) / len(column)
                return cls(labels, with_gaps, name, dict(zip(words, shares.tolist(), strict=True)))
        return cls(labels, with_gaps, None, {})

    def spell(self, cells: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(
            {
                name: [_numeral(cell) if words is None else words[int(cell)] for cell in column.tolist()]
                for (name, words), column in zip(self.labels.items(), cells.T, strict=True)
            }
        )

    @property
    def openings(self) -> list[str]:
        """How each column's clause begins."""
        return [f"{name} is" for name in self.labels]

    def clauses(self, words: pd.DataFrame) -> list[list[str]]:
        """Each column's distinct clauses."""
        return [
            [f"{opening} {word}" for word in words[name].unique()]
            for name, opening in zip(self.labels, self.openings, strict=True)
        ]

    def starts(self, count: int, vocabulary: Vocabulary) -> list[list[int]]:
        """Prompts, padded on the left: a label drawn by its share or, failing that, a column's name.

        The package's start from a number draws on the real column, which a saved model must not hold.
        """
        start = (
            CategoricalStart(vocabulary, self.start_column, self.start_shares)
            if self.start_column
            else RandomStart(vocabulary, list(self.labels))
        )
        with _random_seeded_by_torch():
            return start.get_start_tokens(count)

    def read(self, sentences: list[str]) -> np.ndarray:
        """The cells of those sentences that give every column a value that it can have."""
        table = _convert_text_to_tabular_data(sentences, list(self.labels)).fillna(_MISSING)
        cells, valid = np.empty(table.shape), np.ones(len(table), bool)
        for place, (name, words) in enumerate(self.labels.items()):
            if words is None:
                cells[:, place] = pd.to_numeric(table[name], errors="coerce")
                is_gap = (table[name] == _MISSING).to_numpy() & (name in self.with_gaps)
                valid &= np.isfinite(cells[:, place]) | is_gap
            else:
                cells[:, place] = pd.Index(words).get_indexer(pd.Index(table[name]))
                valid &= cells[:, place] >= 0
        return cells[valid]


class Sentences:
    """The training rows as tokens, with the columns in a new order every time."""

    def __init__(self, words: pd.DataFrame, vocabulary: Vocabulary) -> None:
        self._dataset = GReaTDataset.from_pandas(words)
        self._dataset.set_tokenizer(vocabulary)

    def shuffled(self, rows: list[int]) -> list[list[int]]:
        with _random_seeded_by_torch():
            return [self._dataset[row]["input_ids"] for row in rows]


@contextmanager
def _random_seeded_by_torch() -> Iterator[None]:
    """The package draws from Python's generator, whose state neither a seed nor a checkpoint covers."""
    before = random.getstate()
    random.seed(int(torch.randint(2**62, ())))
    try:
        yield
    finally:
        random.setstate(before)


def _label_words(labels: Labels | None) -> list[str] | None:
    return None if labels is None else _parsable(labels.names) + [_MISSING] * labels.has_missing


def _parsable(names: Iterable[str]) -> list[str]:
    """A distinct spelling of each name, free of the comma and the "is" that the parser splits at."""
    spellings, taken = [], {_MISSING, _UNWRITTEN}
    for name in names:
        words = unicodedata.normalize("NFKC", name).replace(",", ";").split()
        plain = spelling = re.sub(r"\bis\b", "Is", " ".join(words)) or "blank"
        repeats = 1
        while spelling in taken:
            repeats += 1
            spelling = f"{plain} {repeats}"
        spellings.append(spelling)
        taken.add(spelling)
    return spellings


def _numeral(number: float) -> str:
    """No trailing zeros and no rounding noise, for each costs tokens. A whole part, as of a date, is kept."""
    if np.isnan(number):
        return _MISSING
    is_long = 10 ** (_SIGNIFICANT_DIGITS - 1) <= abs(number) < 2**53
    return f"{number:.0f}" if is_long else f"{number:.{_SIGNIFICANT_DIGITS}g}"
