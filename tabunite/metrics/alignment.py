"""Bring tables that were typed, ordered and spelled apart into one form."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.columns.dtypes import unwrap
from tabunite.columns.inference import Examined, judge_by_people
from tabunite.columns.kinds import FAKE_KINDS
from tabunite.errors import TabUniteError, check_name
from tabunite.io.names import hiding_personal
from tabunite.metrics.parts import in_parts
from tabunite.metrics.registry import STANDARD_ERRORS
from tabunite.metrics.results import share_noise
from tabunite.metrics.tables import MISSING, AlignedColumn, Rows, Tables, is_missing
from tabunite.personal.mentions import MASK, mask
from tabunite.schema.person import Person, examine_with_person
from tabunite.settings import TableSettings
from tabunite.text.formats import is_missing_word

_WHY_UNSCORED = {"identifier": "an identifier", "personal": "personal text", "text": "free text"}
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
_HOLDOUT_OVERLAP = 0.25  # beyond the share of real rows that repeat anyway
UNREADABLE = np.inf  # a cell of a number or date column that is neither empty nor a finite value


def align(
    train: pd.DataFrame, synthetic: pd.DataFrame, holdout: pd.DataFrame | None, settings: TableSettings
) -> Tables:
    given = {"real": train, "synthetic": synthetic, "holdout": holdout}
    frames = {role: checked(role, frame) for role, frame in given.items() if frame is not None}
    with hiding_personal(settings, *(frame.columns for frame in frames.values())):
        tables = _align(frames, settings, None)
        if not tables.columns and tables.missing:
            lacking = tables.missing[0]
            raise TabUniteError(f"the synthetic table has no column {lacking!r}, nor any other to score")
        if not tables.columns:
            raise TabUniteError(
                "no column can be scored: all are identifiers, text or empty; override a kind"
            )
        if tables.holdout is not None and _was_not_held_out(tables.holdout, tables.train, tables.columns):
            # It would make a copy look honest, and every model look good.
            tables = replace(tables, holdout=None, no_holdout="the holdout rows are in the real table too")
        return _with_target(tables, settings)


def align_part(
    frames: dict[str, pd.DataFrame], settings: TableSettings, people: dict[str, np.ndarray]
) -> Tables:
    """One of many tables, by role. Its keys say whose each row is, and it may have nothing to score."""
    if frames["real"].empty:
        rows = {role: Rows({"": np.zeros(len(frame))}) for role, frame in frames.items()}
        return Tables([], rows["real"], rows["synthetic"], rows.get("holdout"))
    with hiding_personal(settings, *(frame.columns for frame in frames.values())):
        return _with_target(_align(frames, settings, people), settings)


def _align(
    frames: dict[str, pd.DataFrame], settings: TableSettings, people: dict[str, np.ndarray] | None
) -> Tables:
    real = frames["real"]
    settings.check_columns(real.columns)
    frames = {role: named_like(real, frame) for role, frame in frames.items()}
    frames, settings, split = in_parts(frames, settings)
    real, made = frames["real"], frames["synthetic"]
    examined, person = split.examined, split.person
    if list(split.structures) or len(examined) < len(real.columns):  # parts, or nested cells that are dropped
        examined, person = examine_with_person(real, settings)
    kinds = _kinds(judge_by_people(examined, people["real"]) if people else examined)
    if people is None:
        people = _people(frames, person, kinds) if person else {}
    left_out: dict[str, str] = {}
    columns: list[AlignedColumn] = []
    private: list[AlignedColumn] = []
    extra: list[AlignedColumn] = []
    values: dict[str, dict[str, np.ndarray]] = {role: {} for role in frames}
    for name in dict.fromkeys([*real.columns, *made.columns]):
        if reason := _why_unscored(name, kinds.get(name), frames, settings):
            left_out[name] = reason
        elif "holdout" in frames and name not in frames["holdout"]:
            raise TabUniteError(f"the holdout table has no column {name!r}; drop it from all or add it")
        if not reason:
            group, kind = columns, kinds[name]
        elif kinds.get(name) in FAKE_KINDS:
            group, kind = private, kinds[name]
        elif name in made:  # it may hold another column's real values
            group, kind = extra, "text"
        else:
            continue
        cells = [
            frame[name] if name in frame else pd.Series(np.nan, frame.index) for frame in frames.values()
        ]
        column, arrays = _align_column(name, kind, cells)
        group.append(column)
        for role, array in zip(frames, arrays, strict=True):
            values[role][name] = array
    expected = [name for name in real.columns if name not in settings.drop and real[name].notna().any()]
    missing = [name for name in expected if name not in made]
    rows = {
        role: Rows(arrays or {"": np.zeros(len(frames[role]))}, people.get(role))
        for role, arrays in values.items()
    }
    tables = Tables(columns, rows["real"], rows["synthetic"], rows.get("holdout"), private, left_out)
    return replace(tables, extra=extra, missing=missing, person=person.describe() if person else "")


def named_like(real: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    """`Birth Date` is the real table's `birth_date`, if no other header is as like it."""

    def unmatched(ours: pd.Index, theirs: pd.Index) -> pd.Series:
        names = ours.difference(theirs)
        folded = pd.Series(names, names.str.casefold().str.replace(r"[\W_]", "", regex=True))
        return folded[~folded.index.duplicated(keep=False)]

    own, wanted = unmatched(frame.columns, real.columns), unmatched(real.columns, frame.columns)
    names = {own[key]: wanted[key] for key in own.index.intersection(wanted.index)}
    return frame.rename(columns=names) if names else frame


def _people(frames: dict[str, pd.DataFrame], person: Person, kinds: dict[str, str]) -> dict[str, np.ndarray]:
    """Whose each row is. Real people have the same numbers in the holdout; made-up ones have their own."""
    real, made, holdout = frames["real"], frames["synthetic"], frames.get("holdout")
    people = {"synthetic": person.numbers(made)} if set(person.columns) <= set(made) else {}
    if holdout is None:
        return people | {"real": person.numbers(real)}
    if lacking := [name for name in person.columns if name not in holdout]:
        raise TabUniteError(f"the holdout table has no column {lacking[0]!r}, which says whose each row is")
    # Aligned, so that a person is the same one however the two files typed the cells.
    cells = {name: _align_column(name, kinds[name], [real[name], holdout[name]]) for name in person.columns}
    both = pd.DataFrame({name: np.concatenate(arrays) for name, (_, arrays) in cells.items()})
    empty = pd.DataFrame(
        {name: is_missing(column, both[name].to_numpy()) for name, (column, _) in cells.items()}
    )
    numbers = person.numbers(both.mask(empty))
    return people | {"real": numbers[: len(real)], "holdout": numbers[len(real) :]}


def _kinds(examined: dict[str, Examined]) -> dict[str, str]:
    return {name: str(each.inference.kind) for name, each in examined.items()}


def _why_unscored(
    name: str, kind: str | None, frames: dict[str, pd.DataFrame], settings: TableSettings
) -> str | None:
    if kind is None:
        return "not in the real table"
    if name in settings.drop:
        return "dropped"
    if kind in FAKE_KINDS:
        return _WHY_UNSCORED[kind]
    if frames["real"][name].isna().all():
        return "empty in the real table"
    return None if name in frames["synthetic"] else "missing from the synthetic table"


def _was_not_held_out(holdout: Rows, train: Rows, columns: list[AlignedColumn]) -> bool:
    real = pd.Series(train.hashes(columns))
    repeated = real.duplicated(keep=False).mean()
    shared = pd.Series(holdout.hashes(columns)).isin(real).mean()
    noise = STANDARD_ERRORS * share_noise(repeated, len(holdout), len(train))
    return shared > repeated + _HOLDOUT_OVERLAP + noise


def checked(role: str, frame: pd.DataFrame, may_be_empty: bool = False) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise TabUniteError(f"the {role} table must be a DataFrame; read a file with read_table first")
    if frame.empty and not may_be_empty:
        raise TabUniteError(f"the {role} table has no rows")
    frame = frame.copy(deep=False)
    frame.columns = frame.columns.map(str)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise TabUniteError(f"the {role} table has two columns named {repeated!r}")
    return frame


def _with_target(tables: Tables, settings: TableSettings) -> Tables:
    name, scored = settings.target, {column.name: column for column in tables.columns}
    if name in tables.left_out:
        raise TabUniteError(f"column {name!r} cannot be the target: it is {tables.left_out[name]}")
    target = None if name is None else scored[check_name("target column", name, scored)]
    return replace(tables, target=target, target_scale=settings.target_scale)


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
    unreadable[unreadable] = ~is_missing_word(pa.array(cells[unreadable].astype(str), pa.string()))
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
