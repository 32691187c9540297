"""A report as plain text, ready for any format. Each format escapes all of it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cell:
    ours: str
    published: str = ""
    is_best: bool = False
    is_failed: bool = False

    def __str__(self) -> str:
        return f"{self.ours} ({self.published})".strip() if self.published else self.ours


@dataclass(frozen=True)
class Row:
    model: str
    variant: str
    cells: list[Cell]

    @property
    def label(self) -> str:
        return entrant_label(self.model, self.variant)


@dataclass(frozen=True)
class Panel:
    title: str
    headings: list[tuple[str, str]]  # two lines each
    rows: list[Row]

    def records(self) -> list[dict[str, str]]:
        headings = [" ".join(lines).strip() for lines in self.headings]
        return [
            {"model": row.label} | dict(zip(headings, map(str, row.cells), strict=True)) for row in self.rows
        ]


@dataclass(frozen=True)
class Page:
    title: str
    panels: list[Panel]
    notes: list[str]
    picture: str | None = None  # a figure's file, which its panels only put into numbers

    @property
    def cells(self) -> list[Cell]:
        return [cell for panel in self.panels for row in panel.rows for cell in row.cells]


def entrant_label(model: str, variant: str) -> str:
    return f"{model} ({variant})" if variant else model
