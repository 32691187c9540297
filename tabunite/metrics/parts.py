"""Structured columns are scored by their parts."""

import numpy as np
import pandas as pd

from tabunite.cells.base import Structure, neighbours
from tabunite.cells.distinct import Distinct, is_nested
from tabunite.columns.kinds import Kind
from tabunite.privacy.policy import SAFE
from tabunite.schema.splitting import Split, split_table
from tabunite.settings import TableSettings

_CHANCE_UNREAD = 0.02  # beyond twice the real share


def in_parts(
    frames: dict[str, pd.DataFrame], settings: TableSettings
) -> tuple[dict[str, pd.DataFrame], TableSettings, Split]:
    """Every table split as the `real` one is, the settings that describe them then, and that split."""
    real = frames["real"]
    # The real table may be a part of the one that was fitted, and too small to show a structure.
    sought = {name: kind for name, kind in settings.kinds.items() if kind != Kind.structured}
    split = split_table(real, settings.model_copy(update={"kinds": sought}), SAFE)
    for structure in split.structures:
        if structure.name in real:
            frames = _without_rare_forms(frames, structure)
    frames = {role: split.structures.split(frame) for role, frame in frames.items()}
    # A form that every cell has would be a perfect score for nothing.
    forms = [each.form_name for each in split.structures]
    constant = [name for name in forms if split.frame[name].nunique(dropna=False) == 1]
    frames = {role: frame.drop(columns=constant, errors="ignore") for role, frame in frames.items()}
    kinds = split.kinds | {name: Kind.text for name in settings.drop if is_nested(real[name])}
    kinds = {name: kind for name, kind in kinds.items() if name in frames["real"]}
    return frames, settings.model_copy(update={"kinds": kinds, "columns": None}), split


def _without_rare_forms(frames: dict[str, pd.DataFrame], structure: Structure) -> dict[str, pd.DataFrame]:
    """No model may learn those, so a neighbour stands in. Far more of them than are real stay as faults."""
    most = 2 * structure.unread / frames["real"][structure.name].count() + _CHANCE_UNREAD
    mended = dict(frames)
    for role, frame in frames.items():
        if structure.name in frame:
            cells = Distinct.of(column := frame[structure.name])
            is_known = cells.by_row(pd.notna(structure.forms_of(cells).forms))
            is_unread = (cells.codes >= 0) & ~is_known
            if is_known.any() and 0 < is_unread.sum() <= most * column.count():
                rows = np.arange(len(frame))
                rows[is_unread] = neighbours(is_unread, is_known)
                mended[role] = frame.assign(**{structure.name: column.array.take(rows)})
    return mended
