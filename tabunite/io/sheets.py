"""A workbook whose sheets are tables."""

import re
from collections.abc import Collection, Mapping
from itertools import permutations
from pathlib import Path

from tabunite.columns.personal import header_words
from tabunite.errors import TabUniteError
from tabunite.io import excel
from tabunite.io.cropping import crop
from tabunite.io.grid import Grid, Rows

_PEEKED_ROWS, _LONGEST_NAME = 60, 31
_ABOUT = re.compile(
    r"(?i)read.?me|about|info(?:rmation)?|cover|contents|toc|instructions?|legend|change.?log|meta.?data"
    r"|(?:data.?)?dictionary|code.?book|schema"
)
_REMARKS = re.compile(r"(?i)notes?|comments?|summary|overview")  # which may also be a table, with ids


def why_no_table(name: str, grid: Grid) -> str | None:
    rows = Rows(grid)
    if not len(rows):
        return "blank"
    if _ABOUT.fullmatch(name.strip()):
        return "about the tables"
    cells = [cell for at in range(min(len(rows), 5)) for cell in rows[at] if cell]
    has_ids = any(re.search(r"\b(?:id|key|code|no)$", header_words(cell)) for cell in cells)
    is_prose = rows.counts.max() == 1 and not has_ids
    return "notes" if is_prose or (_REMARKS.fullmatch(name.strip()) and not has_ids) else None


def sheet_headers(path: Path) -> dict[str, set[str]]:
    """The column names of each visible sheet that holds a table, judged by its first rows."""
    headers = {}
    for sheet in excel.load(path, _PEEKED_ROWS):
        if (
            sheet.is_visible
            and sheet.size
            and not why_no_table(sheet.name, grid := excel.grid_of(path, sheet))
        ):
            try:
                names = crop(grid, None, (), (), may_be_empty=True).cells.column_names
            except TabUniteError:
                names = Rows(grid)[0]
            headers[sheet.name] = set(map(header_words, names))
    return headers


def are_related(headers: Mapping[str, set[str]]) -> bool:
    """Whether a sheet has a column that names another sheet, or an id that a different table has too."""
    for (_, own), (name, theirs) in permutations(headers.items(), 2):
        stem = re.sub(r"(?:ie|e)?s$|y$", "", header_words(name))
        shared = own & theirs if len(own & theirs) < 0.8 * max(len(own), len(theirs)) else set()
        if any(re.search(r"(?:\w ?id|\b(?:key|code|no|nr|number))$", column) for column in shared):
            return True
        if (
            len(stem) > 2
            and own != theirs
            and any(re.fullmatch(rf"{re.escape(stem)}[ey]?s?(?: ?(?:id|key|code|no))?", x) for x in own)
        ):
            return True
    return False


def check_sheet_names(names: Collection[str], path: Path) -> None:
    for name in names:
        is_twin = sum(name.lower() == other.lower() for other in names) > 1
        if is_twin or not 0 < len(name) <= _LONGEST_NAME or re.search(r"[\\/?*:\[\]\x00-\x1f]|^'|'$", name):
            raise TabUniteError(
                f"Excel takes no sheet called {name!r} in {path}: write a folder or a database"
            )
