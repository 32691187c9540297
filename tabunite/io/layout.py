"""How a file was laid out and spelled. It travels with the table, so that the output can match."""

import json
import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from tabunite.bundle import revive
from tabunite.io.declared import Declaration
from tabunite.io.variables import Variable
from tabunite.text.formats import TextFormat

T = TypeVar("T")

_MOST_RUNS = 8
_HARMLESS_SHEET = re.compile(
    r"(?i)(?:sheet|worksheet|table|tabelle|blatt|feuil|feuille|hoja|foglio|planilha|folha|blad|ark|arkusz|list"
    r"|лист|工作表|シート|(?:raw )?data|daten|données|datos|export|report|results|records|responses|survey"
    r"|sales|orders|invoices|transactions|customers|patients|employees|products)[ _]?\d{0,2}"
)
# The codes of a number format, with such quoted or escaped text as is a unit, a currency or punctuation.
_UNIT = r"[$€£¥₹₩₽%°年月日時时分秒]|EUR|USD|GBP|CHF|kr|zł|Kč|[kcm]?[gml]|kWh|min|[hsdKMTZC]"
_HARMLESS_FORMAT = re.compile(
    rf"""(?:General|AM/PM|A/P|[Ee][-+]|[ymdhsYMDHS]|[-0#?.,%/:;()+@ $€£¥]|[_*].|\\(?:\W|{_UNIT})"""
    rf"""|"[^\w"]{{0,2}}(?:{_UNIT})?[^\w"]{{0,2}}"|\[(?:h+|m+|s+|Red|Blue|Green|Black|Color ?\d\d?)\]"""
    rf"""|\[\$(?:{_UNIT})?(?:-(?:[\dA-Fa-f]{{1,6}}|x-sys(?:date|time)|[a-z]{{2}}-[A-Z]{{2}}))?\])*+"""
)


@dataclass(frozen=True)
class Layout:
    suffix: str = ""  # of the file that was read
    separator: str = ","
    encoding: str = "utf-8"
    byte_order_mark: bool = False
    newline: str = "\n"
    has_header: bool = True
    sheet: str = "Sheet1"
    headers: dict[str, str] = field(default_factory=dict)  # as written, where that differs from the name
    text_formats: dict[str, TextFormat] = field(default_factory=dict)
    cell_formats: dict[str, str] = field(default_factory=dict)  # a spreadsheet's number formats
    variables: dict[str, Variable] = field(default_factory=dict)  # what a typed file says of each column
    notes: tuple[str, ...] = ()  # what the reader left out or assumed; they quote no cell
    source_notes: tuple[str, ...] = ()  # the same about a whole folder or database, on its first table
    extension: str = ""  # of its file in a folder, such as `.csv.gz`
    declared: Declaration | None = None  # by the database that it was read from
    origin: str = ""  # a digest of where that database or folder is, so that nothing is written over it

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        state = json.loads(frame.attrs.get("tabunite", "{}"))
        # Parquet keeps `attrs`, and in the files of 0.2.0 the text formats have another name.
        return revive(cls, {"text_formats": state.get("spellings", {})} | state)

    @property
    def day_first(self) -> bool | None:
        """Whether the day comes before the month, if the date columns agree on it."""
        orders = {each.date.day_first for each in self.text_formats.values() if each.date} - {None}
        return orders.pop() if len(orders) == 1 else None

    def harmless(self, names: Collection[str] | None = None) -> Self:
        """Without free text, which may be anyone's name, and with nothing about columns other than these."""

        def of_columns(by_name: dict[str, T]) -> dict[str, T]:
            return {name: each for name, each in by_name.items() if names is None or name in names}

        formats = of_columns(self.cell_formats)
        return replace(
            self,
            sheet=self.sheet if _HARMLESS_SHEET.fullmatch(self.sheet) else Layout.sheet,
            source_notes=(),
            headers=of_columns(self.headers),
            text_formats=of_columns(self.text_formats),
            cell_formats={name: each for name, each in formats.items() if _HARMLESS_FORMAT.fullmatch(each)},
        )

    def attach(self, frame: pd.DataFrame) -> pd.DataFrame:
        # As one string, because pandas deep-copies `attrs` in every operation.
        frame.attrs["tabunite"] = json.dumps(asdict(self))
        return frame


def in_runs(numbers: np.ndarray) -> str:
    """Rising numbers as `1-3, 7`."""
    firsts, lasts = numbers[np.diff(numbers, prepend=-1) != 1], numbers[np.diff(numbers, append=-1) != 1]
    runs = [f"{a}-{b}" if a < b else str(a) for a, b in zip(firsts[:_MOST_RUNS], lasts, strict=False)]
    return ", ".join(runs) + (f" and more, up to {numbers[-1]}" if len(firsts) > _MOST_RUNS else "")


def left_out(lines: np.ndarray, what: str) -> str:
    return f"left out {len(lines):,} {what}: line {in_runs(lines)}"
