"""How much a row looks like the data under it: by kind, shape, script, recurrence and personal values."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.columns.personal import holds_personal
from tabunite.io.wording import field_share, is_shaped_like_a_name
from tabunite.text.dates import looks_like_date
from tabunite.text.formats import is_missing_word
from tabunite.text.numbers import looks_like_number

# A cell's score is a rough log-odds that it is data, and not a name or a note.
HINT, LIKELY, STRONG, DECISIVE = 1, 2, 3, 4
_NUMBER, _DATE, _MISSING = "number", "date", "missing"
_YEAR = re.compile(r"(?:18|19|20)\d\d|2100")
_SHAPES = (
    (r"^(?:\S+\s+){4,}\S.*$", "…"),
    (r"^\S+@\S+$", "@"),
    (r"\p{Lu}+", "A"),
    (r"[\p{Ll}\p{M}]+", "a"),
    (r"[\p{Lo}\p{Lm}]+", "x"),
    (r"\d+", "0"),
)


def shapes_of(cells: np.ndarray) -> np.ndarray:
    """`Aa Aa` for `Ann Lee`, with a mark for Greek or Cyrillic. Numbers, dates and gaps have one each."""
    coded = pc.dictionary_encode(pa.array(cells.ravel(), pa.string()))
    words = shapes = pc.utf8_slice_codeunits(coded.dictionary, 0, 80)
    for pattern, mark in _SHAPES:
        shapes = pc.replace_substring_regex(shapes, f"(?s){pattern}", mark)
    script = pc.if_else(pc.match_substring_regex(words, r"[\p{Cyrillic}\p{Greek}]"), "~", "")
    found = pc.binary_join_element_wise(script, shapes, "").to_numpy(zero_copy_only=False)
    for shape, test in ((_NUMBER, looks_like_number), (_DATE, looks_like_date), (_MISSING, is_missing_word)):
        found[test(words) & ((shape != _DATE) | (found != _NUMBER))] = shape
    return found[coded.indices.to_numpy()].reshape(cells.shape)


def _are_values(shapes: np.ndarray) -> np.ndarray:
    return (shapes == _NUMBER) | (shapes == _DATE)


@dataclass(frozen=True)
class Verdict:
    scores: np.ndarray  # one for each cell
    total: float

    @property
    def is_data(self) -> bool:
        return min(self.total, self.scores.max()) >= LIKELY or self.scores.max() >= DECISIVE

    @property
    def is_header(self) -> bool:
        return not self.is_data and self.total <= -np.clip(self.scores.max(), 0, LIKELY)

    @property
    def is_no_data(self) -> bool:
        """Sure enough to leave the row out."""
        enough = -DECISIVE if len(self.scores) > 1 else -STRONG
        return self.total <= enough and self.scores.min() <= -STRONG and self.scores.max() < LIKELY


class Likeness:
    """`cells` are trimmed texts, a row for each of a table's `places`. Some `are_body`: surely data.

    A column with no more than `strays` filled cells among those is not counted as used.
    """

    def __init__(self, cells: np.ndarray, places: np.ndarray, are_body: np.ndarray, strays: int = 0) -> None:
        self._cells, self._places, self._are_body = cells, places, are_body
        self._shapes = shapes_of(cells)
        are_values = _are_values(self._shapes)
        filled = (self._shapes[are_body] != _MISSING).sum(axis=0)
        self.valued = are_values[are_body].sum(axis=0) > 0.6 * filled  # the columns of numbers or dates
        self.used = (cells[are_body] != "").sum(axis=0) > min(strays, are_body.sum() // 10)
        self.always_filled = (cells[are_body] != "").mean(axis=0) > 0.95
        self._has_values = are_values[:, self.valued].any(axis=1)
        self._verdicts: dict[int, Verdict] = {}

    def judge(self, row: Sequence[str], place: int = -1) -> Verdict:
        if place not in self._verdicts:
            self._verdicts[place] = self._judge(np.array([cell.strip() for cell in row], object), place)
        return self._verdicts[place]

    def _judge(self, row: np.ndarray, place: int) -> Verdict:
        others = self._places != place
        shapes = shapes_of(row) if others.all() else self._shapes[others.argmin()]
        twins = (self._cells == row).all(axis=1)  # a header may be repeated on every page
        scores = np.zeros(len(row))
        for at in np.flatnonzero(shapes != _MISSING).tolist():
            score = self._among_values if self.valued[at] else self._among_texts
            scores[at] = score(row[at], shapes[at], at, others, twins)
        agreeing = _are_values(shapes) & self.valued & (scores > 0)
        if agreeing.any() and self._is_a_series(row, shapes, others & ~twins, scores.min() <= -STRONG):
            scores[agreeing] = (
                -DECISIVE if len({*row[agreeing]}) < agreeing.sum() else -LIKELY / agreeing.sum()
            )
        total = scores.sum() - HINT * (self.always_filled & (row == "")).any()
        if scores.min() <= -DECISIVE and scores[~agreeing].max(initial=0) < LIKELY:
            # Any number looks like any other, so many of them say little more than two do.
            total -= max(scores[agreeing].sum() - STRONG, 0)
        if (scores[agreeing] >= LIKELY).sum() > 1 and not any(field_share(cell) >= 0.5 for cell in row):
            total = max(total, -HINT)  # it may as well be a row with stray words
        if not agreeing.any() and (scores[self.valued] <= -DECISIVE).any():
            total = min(total, 0)  # a column may be named after one of its labels
        return Verdict(scores, float(total))

    def _among_values(self, cell: str, shape: str, at: int, others: np.ndarray, twins: np.ndarray) -> float:
        body = self._are_body & others
        cells, shapes = self._cells[body, at], self._shapes[body, at]
        if shape in (_NUMBER, _DATE):
            if len(shapes) and shape not in shapes and (shapes != _MISSING).any():
                return -DECISIVE
            is_odd_year = _YEAR.fullmatch(cell) and not any(len(x) == 4 or _YEAR.match(x) for x in cells)
            return -HINT if is_odd_year else HINT if _YEAR.fullmatch(cell) and cell not in cells else LIKELY
        among_data = body & ~twins & np.maximum.accumulate(self._has_values & self._are_body)
        if cell in self._cells[among_data, at] or ("0" in shape and (shapes == shape).mean() > 0.03):
            return LIKELY
        return -DECISIVE - LIKELY * (field_share(cell) >= 0.5)

    def _among_texts(self, cell: str, shape: str, at: int, others: np.ndarray, twins: np.ndarray) -> float:
        column, is_field = self._cells[:, at], field_share(cell) >= 0.5
        body = self._are_body & others & (column != "")
        counts = Counter(column[body])
        if not counts or counts.keys() == {cell}:
            return 0  # a ticked box holds the name of its column
        witnesses = others & (self._has_values & ~twins if self.valued.any() else ~(twins & is_field))
        if repeats := (column[witnesses] == cell).sum():
            return STRONG if repeats > 1 else HINT if is_field else LIKELY
        alike = (self._shapes[body, at] == shape).mean()
        examples = list(counts)[:30]
        if is_field and np.mean([field_share(each) >= 0.5 for each in examples]) < 0.3:
            return -STRONG - (alike < 0.05) - (field_share(cell) == 1)
        if _is_personal([cell])[0] and _is_personal(examples).mean() >= 0.2 and alike > 0:
            return DECISIVE
        everywhere = Counter(column[others])
        unseen = sum(everywhere[each] == 1 for each in counts) / body.sum()  # the chance of a new label
        if unseen < 0.1:
            return -HINT if alike else -STRONG
        if alike >= 0.15:
            fits = min(map(len, counts)) - 2 <= len(cell) <= max(map(len, counts)) + 2
            fits = fits or is_shaped_like_a_name(cell)
            return STRONG * fits if not re.fullmatch(r"~?[Aax]+", shape) else HINT * fits
        is_varied = len(set(self._shapes[body, at])) > body.sum() / 4
        return 0 if alike else -HINT if is_varied else -LIKELY

    def _is_a_series(self, row: np.ndarray, shapes: np.ndarray, others: np.ndarray, has_name: bool) -> bool:
        """Whether the row's numbers are years, ages or positions, as those of the other rows are not."""
        where = shapes == _NUMBER
        if where.sum() == 1:
            return list(row) == ["", "0"]
        body = self._cells[self._are_body & others][:100, where]
        is_series = partial(_count_up, fewest=3 if has_name else 9)  # fewer are too often in order by chance
        return is_series(row[where]) and sum(map(is_series, body)) <= 0.02 * len(body)


def _count_up(cells: np.ndarray, fewest: int) -> bool:
    if len(cells) > 1 and all(map(_YEAR.fullmatch, cells)):
        return True
    if not all(re.fullmatch(r"-?\d+(?:[.,]\d+)?", cell) for cell in cells):
        return False
    steps = [float(b.replace(",", ".")) - float(a.replace(",", ".")) for a, b in pairwise(cells)]
    is_even = len(set(steps)) == 1 and (len(steps) > 1 or list(cells) in (["0", "1"], ["1", "2"]))
    return (is_even or len(cells) >= fewest) and (min(steps) > 0 or max(steps) < 0)


def _is_personal(texts: Sequence[str]) -> np.ndarray:
    return holds_personal(pd.Series(texts, dtype=object))
