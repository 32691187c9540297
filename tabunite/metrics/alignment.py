"""Bring tables that were typed, ordered and spelled apart into one form."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tabunite.columns.dtypes import unwrap
from tabunite.columns.inference import infer_kinds
from tabunite.columns.kinds import FAKE_KINDS
from tabunite.errors import TabUniteError, unknown_name
from tabunite.metrics.gate import STANDARD_ERRORS
from tabunite.metrics.results import share_noise
from tabunite.metrics.tables import MISSING, AlignedColumn, Rows, Tables
from tabunite.personal.mentions import MASK, mask
from tabunite.settings import TableSettings
from tabunite.text.formats import MISSING_WORDS

_WHY_UNSCORED = {"identifier": "an identifier", "personal": "personal text", "text": "free text"}
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
_HOLDOUT_OVERLAP = 0.25  # beyond the share of real rows that repeat anyway
UNREADABLE = np.inf  # a cell of a number or date column that is neither empty nor a finite value


def align(
    train: pd.DataFrame, synthetic: pd.DataFrame, holdout: pd.DataFrame | None, settings: TableSettings
) -> Tables:
    given = {"real": train, "synthetic": synthetic, "holdout": holdout}
    frames = {role: _checked(role, frame) for role, frame in given.items() if frame is not None}
    real = frames["real"]
    settings.check_columns(real.columns)
    declared, target = settings.declared_kinds, settings.target
    left_out = {name: "not in the real table" for name in frames["synthetic"].columns if name not in real}
    columns: list[AlignedColumn] = []
    private: list[AlignedColumn] = []
    values: dict[str, dict[str, np.ndarray]] = {role: {} for role in frames}
    for name in real.columns:
        if name in settings.drop:
            left_out[name] = "dropped"
            continue
        # One column at a time, because inference copies what it looks at.
        override = {name: declared[name]} if name in declared else None
        kind = str(infer_kinds(real[name].to_frame(), override)[name].kind)
        if kind in FAKE_KINDS:
            left_out[name] = _WHY_UNSCORED[kind]
        elif real[name].isna().all():
            left_out[name] = "empty in the real table"
            continue
        elif lacking := [role for role, frame in frames.items() if name not in frame]:
            raise TabUniteError(f"the {lacking[0]} table has no column {name!r}; drop it from all or add it")
        # Generators often drop identifiers and names, which leaks nothing.
        cells = [
            frame[name] if name in frame else pd.Series(np.nan, frame.index) for frame in frames.values()
        ]
        column, arrays = _align_column(name, kind, cells)
        (private if kind in FAKE_KINDS else columns).append(column)
        for role, array in zip(frames, arrays, strict=True):
            values[role][name] = array
    if not columns:
        raise TabUniteError("no column can be scored: all are identifiers, text or empty; override a kind")
    rows = {role: Rows(arrays) for role, arrays in values.items()}
    target_column = None if target is None else _target(target, columns, left_out)
    tables = Tables(columns, rows["real"], rows["synthetic"], rows.get("holdout"), private, left_out)
    if tables.holdout is not None and _was_not_held_out(tables.holdout, tables.train, columns):
        # It would make a copy look honest, and every model look good.
        tables = replace(tables, holdout=None, no_holdout="the holdout rows are in the real table too")
    return replace(tables, target=target_column, target_scale=settings.target_scale)


def _was_not_held_out(holdout: Rows, train: Rows, columns: list[AlignedColumn]) -> bool:
    real = pd.Series(train.hashes(columns))
    repeated = real.duplicated(keep=False).mean()
    shared = pd.Series(holdout.hashes(columns)).isin(real).mean()
    noise = STANDARD_ERRORS * share_noise(repeated, len(holdout), len(train))
    return shared > repeated + _HOLDOUT_OVERLAP + noise


def _checked(role: str, frame: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise TabUniteError(f"the {role} table must be a DataFrame; read a file with read_table first")
    if frame.empty:
        raise TabUniteError(f"the {role} table has no rows")
    frame = frame.copy(deep=False)
    frame.columns = frame.columns.map(str)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise TabUniteError(f"the {role} table has two columns named {repeated!r}")
    return frame


def _target(name: str, columns: list[AlignedColumn], left_out: dict[str, str]) -> AlignedColumn:
    scored = {column.name: column for column in columns}
    if name in left_out:
        raise TabUniteError(f"column {name!r} cannot be the target: it is {left_out[name]}")
    if name not in scored:
        raise unknown_name("target column", name, scored)
    return scored[name]


def _align_column(name: str, kind: str, cells: list[pd.Series]) -> tuple[AlignedColumn, list[np.ndarray]]:
    real = cells[0]
    if kind == "datetime" or (kind == "constant" and real.dtype.kind == "M"):
        column = AlignedColumn(name, "duration" if real.dtype.kind == "m" else "datetime")
        arrays = [_days(each) for each in cells]
    elif kind == "number" or (kind == "constant" and real.dtype.kind in "iuf"):
        column, arrays = AlignedColumn(name, kind), [_numbers(each) for each in cells]
    else:
        return _codes(name, kind, cells)
    if not np.isfinite(arrays[0]).any():
        raise TabUniteError(f"column {name!r} of the real table holds no value of the kind {kind}")
    if any(each.dtype == np.float32 for each in cells):
        # A value that went through 32 bits on one side must still equal its twin on the other.
        arrays = [array.astype(np.float32).astype(np.float64) for array in arrays]
    return column, arrays


def _numbers(cells: pd.Series) -> np.ndarray:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iuf":
        return cells.to_numpy(np.float64)
    plain, _ = unwrap(cells, parse_text=True)
    numbers = pd.to_numeric(plain, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return _mark_unreadable(numbers, cells)


def _days(cells: pd.Series) -> np.ndarray:
    plain, _ = unwrap(cells, parse_text=True)
    if plain.dtype.kind == "m":
        return plain.to_numpy() / np.timedelta64(1, "D")
    moments = pd.to_datetime(plain, errors="coerce", utc=True, format="mixed").dt.tz_localize(None)
    days = (moments.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return _mark_unreadable(days, cells)


def _mark_unreadable(values: np.ndarray, cells: pd.Series) -> np.ndarray:
    unreadable = np.isnan(values) & cells.notna().to_numpy()
    unreadable[unreadable] = ~cells[unreadable].astype(str).str.strip().str.lower().isin(MISSING_WORDS)
    return np.where(unreadable, UNREADABLE, values)


def _codes(name: str, kind: str, cells: list[pd.Series]) -> tuple[AlignedColumn, list[np.ndarray]]:
    factorized = [pd.factorize(each) for each in cells]
    distinct = [pd.Series(np.asarray(uniques, dtype=object)) for _, uniques in factorized]
    if kind not in FAKE_KINDS and any(MASK.search(str(label)) for label in distinct[1]):
        distinct = [_masked_like(each, distinct[1]) for each in distinct]
    # "01" and "1" are two labels, unless a table holds the column as numbers and so lost the spelling.
    by_value = any(pd.api.types.infer_dtype(each) not in ("string", "empty") for each in distinct)
    spelled = [_spell_by_value(each) if by_value else each for each in distinct]
    positions, labels = pd.factorize(pd.concat([pd.Series([""]), *spelled]), sort=True)
    lookups = np.split(positions[1:], np.cumsum([len(each) for each in spelled])[:-1])
    code_type = np.min_scalar_type(-len(labels))
    arrays = [
        np.append(lookup, MISSING).astype(code_type)[codes]  # pandas codes an empty cell as -1
        for lookup, (codes, _) in zip(lookups, factorized, strict=True)
    ]
    names = np.array(labels, dtype=object)
    numbers = None
    if kind not in FAKE_KINDS and np.isfinite(_label_values(spelled[0])).all():
        numbers = _label_values(pd.Series(names))
    names[lookups[0]] = distinct[0].astype(str)  # shown as the real table spells them
    return AlignedColumn(name, kind, names, numbers), arrays


def _masked_like(labels: pd.Series, synthetic: pd.Series) -> pd.Series:
    """A mask is scored as the real labels that it stands for. One that came out whole stays itself."""
    masked = pd.Series(mask(labels.astype(str)), dtype=object)
    return labels.mask(masked.isin(synthetic) & ~labels.isin(synthetic), masked)


def _label_values(labels: pd.Series) -> np.ndarray:
    text = labels.astype(str)
    return pd.to_numeric(text, errors="coerce").fillna(text.str.lower().map(_TRUTH_VALUES)).to_numpy(float)


def _spell_by_value(labels: pd.Series) -> pd.Series:
    """One spelling for 1, 1.0, "01" and True. Whole numbers never pass through a float."""
    text = labels.astype(str).str.replace(r"(?i)^true$", "1", regex=True)
    text = text.str.replace(r"(?i)^false$", "0", regex=True)
    text = text.str.replace(r"^(-?\d+\.\d*?)0*$", r"\1", regex=True)
    return text.str.replace(r"^(-?)0*(\d+)\.?$", r"\1\2", regex=True)
