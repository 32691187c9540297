"""A table as a picture: each of our figures with the paper's beneath it."""

import textwrap
from itertools import accumulate
from typing import Any

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from tabunite.bench.papers.page import Cell, Page, Panel, Row
from tabunite.bench.papers.style import ACCENT, ALARM, BAND, INK, MUTED, note_lines

# In points, which are the unit of the axes too.
_MARGIN, _GAP, _LINE, _PADDING, _LEAST_WIDTH = 18, 18, 11.5, 3.5, 480
_SIZE, _SMALL = 9, 8
_VARIANT_CHARACTERS = 36


def draw_table(page: Page) -> Figure:
    widths = [max(column) for column in zip(*map(_column_widths, page.panels), strict=True)]
    stretch = max(_LEAST_WIDTH / sum(widths), 1)
    sheet = _Sheet(list(accumulate(width * stretch for width in widths)))
    sheet.write_line(page.title, size=12, weight="bold")
    sheet.y += 4
    has_best = any(cell.is_best for cell in page.cells)
    key = "Ours above, with the best in blue" if has_best else "Ours above"
    sheet.write_line(f"{key}; the paper's beneath in grey.", color=MUTED)
    for panel in page.panels:
        sheet.add_panel(panel)
    sheet.y += 6
    for line in note_lines(page.notes, sheet.width / 72):
        sheet.write_line(line, size=_SMALL, color=MUTED)
    return sheet.finish()


class _Sheet:
    """A figure that is filled from the top, and is as tall as it turns out."""

    def __init__(self, column_ends: list[float]) -> None:
        self.figure = Figure()
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.width = column_ends[-1]
        self.right_edges = [end - _PADDING for end in column_ends[1:]]
        self.y = 0.0

    def write_line(self, text: str, **font: Any) -> None:
        self._write(_PADDING, 0, text, **font)
        self.y += _LINE

    def add_panel(self, panel: Panel) -> None:
        self.y += 8
        if panel.title:
            self.write_line(panel.title, size=10, weight="bold")
            self.y += 4
        self._rule(1.1)
        self.y += _PADDING
        if any(above for above, _ in panel.headings):
            for x, (above, _) in zip(self.right_edges, panel.headings, strict=True):
                self._write(x, 0, above, ha="right", weight="bold")
            self.y += _LINE
        for x, (above, below) in zip(self.right_edges, panel.headings, strict=True):
            self._write(x, 0, below, ha="right", weight="normal" if above else "bold")
        self.write_line("model", weight="bold")
        self.y += _PADDING
        self._rule(0.6)
        for place, row in enumerate(panel.rows):
            self._add_row(row, is_banded=place % 2 == 1)
        self._rule(1.1)

    def finish(self) -> Figure:
        self.axes.set(xlim=(-_MARGIN, self.width + _MARGIN), ylim=(self.y + _MARGIN, -_MARGIN))
        self.axes.set_axis_off()
        self.figure.set_size_inches((self.width + 2 * _MARGIN) / 72, (self.y + 2 * _MARGIN) / 72)
        return self.figure

    def _add_row(self, row: Row, *, is_banded: bool) -> None:
        variant = _variant_lines(row)
        lines = 1 + max(len(variant), any(cell.published for cell in row.cells))
        bottom = self.y + lines * _LINE + 2 * _PADDING
        if is_banded:
            self.axes.fill_between([0, self.width], self.y, bottom, color=BAND, linewidth=0)
        self.y += _PADDING
        self._write(_PADDING, 0, row.model, weight="bold")
        for line, text in enumerate(variant, 1):
            self._write(_PADDING, line, text, size=_SMALL, color=MUTED)
        for x, cell in zip(self.right_edges, row.cells, strict=True):
            self._write(x, 0, cell.ours, ha="right", **_emphasis(cell))
            self._write(x, 1, cell.published, ha="right", size=_SMALL, color=MUTED)
        self.y = bottom

    def _write(self, x: float, line: int, text: str, **font: Any) -> None:
        if text:
            self.axes.text(x, self.y + (line + 0.78) * _LINE, " ".join(text.split()), **font)

    def _rule(self, weight: float) -> None:
        self.axes.hlines(self.y, 0, self.width, color=INK, linewidth=weight)


def _emphasis(cell: Cell) -> dict[str, str]:
    if cell.is_failed:
        return {"color": ALARM, "style": "italic"}
    return {"color": ACCENT, "weight": "bold"} if cell.is_best else {}


def _variant_lines(row: Row) -> list[str]:
    return textwrap.wrap(row.variant, _VARIANT_CHARACTERS)


def _column_widths(panel: Panel) -> list[float]:
    names = [_width(row.model) for row in panel.rows]
    names += [_width(line, _SMALL, "normal") for row in panel.rows for line in _variant_lines(row)]
    widths = [max(names)]
    for place, heading in enumerate(panel.headings):
        cells = [row.cells[place] for row in panel.rows]
        ours = map(_width, {*heading, *(cell.ours for cell in cells)})
        widths.append(max(*ours, *(_width(cell.published, _SMALL, "normal") for cell in cells)))
    return [width + _GAP for width in widths]


def _width(text: str, size: float = _SIZE, weight: str = "bold") -> float:
    font = FontProperties(size=size, weight=weight)
    return text_to_path.get_text_width_height_descent(" ".join(text.split()), font, ismath=False)[0]
