"""The rows in and under a table that are not its data: notes, headings, repeated headers and totals."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.io.grid import FAR, HEAD_ROWS, Rows
from tabunite.io.headers import Header
from tabunite.io.likeness import DECISIVE, HINT, LIKELY
from tabunite.io.wording import NAMED_TOTAL, NOTE, SHORT_STATISTIC, STATISTIC, TITLE, TOTAL, field_share
from tabunite.text.matching import matches
from tabunite.text.numbers import looks_like_number, parse_numbers

_MOST_FOOTNOTES = 300
_MOST_SEARCHED = 4  # columns


def find_asides(rows: Rows, header: Header) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Which rows are data, and the rows under the header that are not, by what they are."""
    data = np.arange(len(rows)) >= header.body
    asides = {}
    for what, find in (
        ("comments", _comments),
        ("the header again", _repeated_headers),
        ("another table", _another_table),
        ("notes under the table", _footnotes),
        ("totals", _totals),
        ("headings", _headings),
    ):
        if data.sum() > 1 and (found := find(rows, header, data) & data).any() and (data & ~found).any():
            asides[what], data = np.flatnonzero(found), data & ~found
    return data, asides


def _comments(rows: Rows, header: Header, data: np.ndarray) -> np.ndarray:
    marked = pc.starts_with(rows.columns[0], "# ").to_numpy(zero_copy_only=False)
    if rows.widths is None or not (data & ~marked).any():
        return np.zeros_like(data)
    is_odd = rows.widths != np.median(rows.widths[data & ~marked])
    return marked & (is_odd | ((rows.counts == 1) & (rows.width > 1)))


def _repeated_headers(rows: Rows, header: Header, data: np.ndarray) -> np.ndarray:
    """As in joined files and printed pages, where the titles may come again too."""
    found = np.zeros_like(data)
    for at in range(min(header.body, 10)) if header.rows else ():
        column, _ = rows.first_cell(at)
        written = rows.written(at)
        same = np.flatnonzero(pc.equal(rows.columns[column], written[column]).to_numpy(zero_copy_only=False))
        for cells, cell in zip(rows.columns, written, strict=True):
            same = same[pc.equal(cells.take(same), cell).to_numpy(zero_copy_only=False)]
        if at in header.rows or found.any() or rows.width > 2:
            # Where every box is ticked, a row of a survey repeats the names of the options.
            found[same] = (data[same].any() and rows.judge(at).scores.min() <= -LIKELY) or found[same]
    return found


def _another_table(rows: Rows, header: Header, data: np.ndarray) -> np.ndarray:
    valued, places = rows.likeness.valued, np.flatnonzero(data)
    for start in np.flatnonzero(rows.gaps[places[1:]])[:HEAD_ROWS] + 1:
        following = places[start : start + 2]
        at = following[-1] if rows.counts[following[0]] == 1 else following[0]  # it may have a title
        names = [cell for cell in rows[at] if cell]
        are_words = len(set(names)) == len(names) > 1 and not looks_like_number(pa.array(names)).any()
        if header.rows and are_words and at < len(rows) - 1:
            # The longer table is the one that rows are compared with, and it may be either.
            is_header = rows.judge(at).is_no_data and (rows.judge(at).scores[valued] <= 0).all()
            if is_header and (valued.any() or all(map(field_share, names))):
                return np.arange(len(rows)) >= following[0]
    return np.zeros_like(data)


def _footnotes(rows: Rows, header: Header, data: np.ndarray) -> np.ndarray:
    """From the first row that opens notes, if no row after it is data."""
    start = len(rows)
    for at in np.flatnonzero(data)[1:][: -_MOST_FOOTNOTES - 1 : -1]:
        (column, first), verdict = rows.first_cell(at), rows.judge(at)
        own, is_alone = verdict.scores[column], rows.counts[at] == 1 < rows.width
        is_worded = own < LIKELY and bool(NOTE.match(first) or TITLE.search(first))
        is_sentence = own <= 0 and len(first.split()) > 3
        is_far = rows.gaps[at] >= FAR and rows.counts[at] <= max(1, rows.width / 2)
        is_remark = own <= -LIKELY and rows.counts[at] <= rows.width / 2  # such as `Printed,2024-01-31`
        is_unlike = is_alone or is_remark or verdict.scores.max() < LIKELY
        if not (is_worded or is_far or is_unlike or is_sentence) or (own >= LIKELY and not is_far):
            break
        is_split = rows.widths is not None and rows.widths[at] != rows.widths[header.body]
        is_apart = rows.gaps[at] and (is_alone or is_remark or verdict.is_no_data)
        has_values = (verdict.scores[rows.likeness.valued] > 0).any()
        if is_worded and (is_alone or is_split or rows.gaps[at] or not has_values):
            start = at
        elif has_values and not (is_far or is_split or is_remark):
            break
        elif (
            is_far or is_apart or (is_sentence and (is_alone or is_split)) or (is_alone and own <= -DECISIVE)
        ):
            start = at
    return np.arange(len(rows)) >= start


def _totals(rows: Rows, header: Header, data: np.ndarray) -> np.ndarray:
    """Rows that say `Total` and are one. The word may as well be a label, as in `Total knee replacement`."""
    likeness, places = rows.likeness, np.flatnonzero(data)
    searched = list(np.flatnonzero(likeness.used)[:_MOST_SEARCHED])
    searched += [at for at in np.flatnonzero(likeness.used & ~likeness.valued) if at not in searched][:2]
    coded = [pc.dictionary_encode(rows.columns[at]) for at in searched]
    plain, named, statistic, short = (
        data & np.any([matches(x.dictionary, pattern)[x.indices.to_numpy()] for x in coded], axis=0)
        for pattern in (TOTAL, NAMED_TOTAL, STATISTIC, SHORT_STATISTIC)
    )
    if (plain | statistic)[places[-5:]].any():
        statistic |= short
    unnamed = np.zeros_like(data)
    unnamed[places[-1]] = len(places) > 3 and (likeness.always_filled & ~rows.filled[places[-1]]).any()
    suspects = plain | named | unnamed
    at_the_end = np.zeros_like(data)
    at_the_end[places] = np.logical_and.accumulate((suspects | statistic)[places][::-1])[::-1]
    found = np.zeros_like(data)
    for worded in (plain, statistic):
        if not (worded & ~at_the_end).any():
            found |= worded
    if not (suspects & ~found).any():
        return found
    are_sums = _are_sums(rows, data & ~suspects & ~found, suspects)
    ordinary = data & ~suspects
    labelled = ~likeness.valued & (rows.filled[ordinary].sum(axis=0) > 0.9 * ordinary.sum())
    has_gap = ~rows.filled[:, labelled].all(axis=1)
    for group in (plain, named & ~plain, unnamed):
        is_proven = group & (are_sums | (has_gap & ~unnamed))
        # In a table of `Men`, `Women` and `Total`, each is a label.
        is_label = group.sum() > len(places) / 5 and len(places) > 20 and not (group & has_gap).any()
        if is_proven.sum() > 0.6 * group.sum() and not is_label:
            found |= group if group is plain else is_proven
        found |= group & are_sums & at_the_end & (not is_label)
    return found


def _are_sums(rows: Rows, ordinary: np.ndarray, suspects: np.ndarray) -> np.ndarray:
    """Which suspects hold the sum of the ordinary rows before them, after them, or of all."""
    places, found = np.flatnonzero(suspects), np.zeros_like(suspects)
    for at in np.flatnonzero(rows.likeness.valued)[-_MOST_SEARCHED:]:
        cells = pc.utf8_trim_whitespace(rows.columns[at])
        are_numbers = looks_like_number(cells) & (ordinary | suspects)
        point = "," if rows.grid.layout.separator == ";" else "."
        if not are_numbers[places].any() or not (parsed := parse_numbers(cells.filter(are_numbers), point)):
            continue
        numbers = np.zeros(len(rows))
        numbers[are_numbers] = np.nan_to_num(parsed[0], posinf=0, neginf=0)
        running = np.cumsum(numbers * ordinary)
        runs = np.diff([0, *running[places], running[-1]])
        for sums in (runs[:-1], runs[1:], running[places], running[-1]):
            found[places] |= np.isclose(numbers[places], sums, rtol=2e-3, atol=0) & (numbers[places] != 0)
    return found


def _headings(rows: Rows, header: Header, data: np.ndarray) -> np.ndarray:
    """Lines of one cell that open a section. A row whose other cells are merely empty is data."""
    first = int(rows.likeness.used.argmax())
    alone = data & (rows.counts == 1) & rows.filled[:, first]
    found = np.zeros_like(data)
    if rows.width < 3 or not 0 < alone.sum() <= min(data.sum() / 3, 5 * HEAD_ROWS):
        return found
    merged = {each.lines.start for each in rows.grid.merges if len(each.columns) > 1}
    is_only_short = rows.widths is not None and len(set(rows.widths[data & ~alone])) == 1
    texts = rows.columns[first]
    is_elsewhere = pc.is_in(texts, texts.filter(data & ~alone)).to_numpy(zero_copy_only=False)
    for at in np.flatnonzero(alone & ~is_elsewhere).tolist():
        score = rows.judge(at).scores[first]
        is_own_line = rows.widths is not None and is_only_short and rows.widths[at] == 1
        is_marked = (is_own_line or rows.gaps[at] > 0) and not rows.likeness.valued[first]
        found[at] = rows.lines[at] in merged or score < -HINT or (is_marked and score <= HINT)
    return found
