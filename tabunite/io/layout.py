"""How a file was laid out and spelled. It travels with the table, so that the output can match."""

import json
from dataclasses import asdict, dataclass, field
from typing import Self

import pandas as pd

from tabunite.bundle import revive
from tabunite.io.variables import Variable
from tabunite.text.formats import TextFormat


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

    def attach(self, frame: pd.DataFrame) -> pd.DataFrame:
        # As one string, because pandas deep-copies `attrs` in every operation.
        frame.attrs["tabunite"] = json.dumps(asdict(self))
        return frame
