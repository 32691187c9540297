"""Reading the files to compare, so that what the real one shows settles doubts about the others."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from tabunite.io.layout import Layout
from tabunite.io.reading import read_table


def read_together(paths: list[Path], kinds: Mapping[str, str], day_first: bool | None) -> list[pd.DataFrame]:
    """The real table comes first. Alone, a short file may not show its date order or that `NA` is a label."""
    labels = [name for name, kind in kinds.items() if kind in ("identifier", "personal", "text")]
    real = read_table(paths[0], day_first=day_first, as_text=labels)
    text_formats = Layout.of(real).text_formats
    orders = {each.date.day_first for each in text_formats.values() if each.date} - {None}
    if day_first is None and len(orders) == 1:
        day_first = orders.pop()
    labels = [name for name in text_formats if real[name].dtype == object]
    tidy = [name for name, text_format in text_formats.items() if not text_format.stray_cells]
    return [real, *(_read_other(path, day_first, labels, tidy) for path in paths[1:])]


def _read_other(path: Path, day_first: bool | None, labels: list[str], tidy: list[str]) -> pd.DataFrame:
    """The reader forgives a few words among numbers. Where the real column has none, they are faults."""
    frame = read_table(path, day_first=day_first, as_text=labels)
    strays = [
        name for name, each in Layout.of(frame).text_formats.items() if each.stray_cells and name in tidy
    ]
    return read_table(path, day_first=day_first, as_text=[*labels, *strays]) if strays else frame
