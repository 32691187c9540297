"""Markdown in which names stay text."""

import re
from collections.abc import Mapping, Sequence

from tabunite.bench.papers.page import Page

# An underscore inside a word marks nothing up, and is easier to read bare.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def markdown_table(rows: Sequence[Mapping[str, str]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "".join(f"| {' | '.join(map(escape, cells))} |\n" for cells in lines)


def markdown_page(page: Page) -> str:
    blocks = [f"# {escape(page.title)}\n"]
    if page.picture:
        blocks.append(f"![{escape(page.title)}]({page.picture})\n")
    for panel in page.panels:
        if panel.title:
            blocks.append(f"## {escape(panel.title)}\n")
        blocks.append(markdown_table(panel.records()))
    key = ["The paper's figures are in brackets."] if any(cell.published for cell in page.cells) else []
    blocks.append("".join(f"- {escape(note)}\n" for note in [*key, *page.notes]))
    return "\n".join(blocks)
