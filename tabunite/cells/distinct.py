"""A column's distinct cells, which is all that a structure reads, and what may be kept of them."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.columns.arrow_types import family
from tabunite.columns.dtypes import holds_containers
from tabunite.columns.kinds import Kind
from tabunite.columns.personal import holds_personal
from tabunite.counting import count_codes
from tabunite.privacy.statistics import Statistics

T = TypeVar("T")

_GLANCE = 200
_ID_HEADER = r"\b(?:[gu]?u?ids?|key|mrn|(?:user|cust|customer|order|case|patient)ids?)\b"
_CODE_HEADER = (
    r"\b(?:zip|zipcode|postcode|postal|plz|cep|phone|tel|fax|account|acct|iban|ssn|sku|isbn|serial|ref|icd|diag|dx)\b"
    r"|\b(?:no|nr|num|number|code|reference|ticket|invoice|version)$"
)


def is_nested(column: pd.Series) -> bool:
    """Whether the column holds lists or records themselves, and not text that spells them."""
    if isinstance(column.dtype, pd.ArrowDtype):
        return family(column.dtype.pyarrow_dtype) in ("list", "fixed_size_list", "struct", "map")
    if column.dtype != object or pd.api.types.infer_dtype(column) not in ("mixed", "mixed-integer"):
        return False
    return holds_containers(column)


def objects(values: Sequence[Any]) -> np.ndarray:
    """One entry for each value, even if all are lists of one length."""
    return np.fromiter(values, object, len(values))


def only(texts: Any, chosen: Any) -> np.ndarray:
    """The texts, with None for those that are not chosen."""
    return np.where(chosen, texts, np.array(None))


@dataclass(frozen=True, eq=False)
class Distinct:
    values: np.ndarray  # texts, or lists and records
    codes: np.ndarray  # each row's place among them, or -1 for an empty cell
    is_text: bool
    loaded: dict[Any, list[Any]] = field(default_factory=dict)  # by notation, so that each is parsed once

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        if is_nested(column):
            cells = objects(
                [each.tolist() if isinstance(each, np.ndarray) else each for each in column.tolist()]
            )
            with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
                codes, _ = pd.factorize(only(objects(list(map(repr, cells))), column.notna()))
            places, first = np.unique(codes, return_index=True)
            return cls(cells[first[places >= 0]], codes, is_text=False)
        codes, values = pd.factorize(column)
        return cls(objects([str(each) for each in values.tolist()]), codes, is_text=True)

    @cached_property
    def words(self) -> pa.Array:
        texts = self.values if self.is_text else list(map(str, self.values))
        return pc.utf8_trim_whitespace(pa.array(texts, pa.string()))

    @cached_property
    def counts(self) -> np.ndarray:
        return count_codes(self.codes, len(self.values))

    @cached_property
    def glance(self) -> pa.Array:
        """A few of the texts, enough to rule a structure out at no cost."""
        return self.words.take(np.arange(0, len(self.values), max(1, len(self.values) // _GLANCE)))

    def share(self, chosen: np.ndarray) -> float:
        """Of the filled rows."""
        return float(self.counts[chosen].sum() / self.counts.sum())

    def by_row(self, chosen: np.ndarray) -> np.ndarray:
        return np.append(chosen, False)[self.codes]


@dataclass(frozen=True)
class Candidate:
    """A column that may have a structure. Whatever is kept of it is an answer of `shared` or `fact`."""

    header: str  # as lower-case words
    cells: Distinct
    kind: Kind | None  # what it would be taken for otherwise
    statistics: Statistics
    day_first: bool | None = None
    is_person: bool = False

    @property
    def names_an_id(self) -> bool:
        return bool(re.search(_ID_HEADER, self.header))

    @property
    def names_a_code(self) -> bool:
        return self.names_an_id or bool(re.search(_CODE_HEADER, self.header))

    def shared(self, texts: np.ndarray, times: int = 1) -> list[str]:
        """Of a text or None for each distinct cell, those that enough people share, the commonest first."""
        codes, distinct = pd.factorize(texts)
        by_row = pd.Categorical.from_codes(np.append(codes, -1)[self.cells.codes], pd.Index(distinct))
        counts = self.statistics.counts(by_row, times)
        ranked = sorted(zip(-counts.to_numpy(), map(str, counts.index), strict=True))
        return impersonal([text for _, text in ranked])

    def fact(self, fact: T, chosen: np.ndarray) -> T | None:
        """Something that the chosen distinct cells bear out, if they are enough people's."""
        return self.statistics.fact(fact, self.cells.by_row(chosen))

    def count(self, chosen: np.ndarray) -> int:
        return self.statistics.count(self.cells.by_row(chosen))

    def shared_items(self, items: Sequence[Sequence[str]], most: int) -> list[str]:
        """As `shared`, where each distinct cell holds several texts."""
        owners = np.repeat(np.arange(len(items)), [len(each) for each in items])
        codes, distinct = pd.factorize(objects([text for each in items for text in each]))
        rows = np.bincount(codes, self.cells.counts[owners], len(distinct))
        kept = []
        for at in np.argsort(-rows, kind="stable")[:most]:
            holders = np.zeros(len(items), bool)
            holders[owners[codes == at]] = True
            kept.append(self.fact(str(distinct[at]), holders))
        return impersonal([each for each in kept if each is not None])


def impersonal(texts: list[str]) -> list[str]:
    is_personal = holds_personal(pd.Series(texts, dtype=object))
    return [text for text, personal in zip(texts, is_personal, strict=True) if not personal]
