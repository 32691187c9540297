"""The keys within a single table: columns that never repeat together, and references to its own rows."""

from dataclasses import replace

import pandas as pd

from tabunite.columns import subjects
from tabunite.columns.datetimes import DatetimeColumn
from tabunite.columns.kinds import FAKE_KINDS, Kind
from tabunite.errors import TabUniteError
from tabunite.io.layout import Layout
from tabunite.io.tables import declared_keys
from tabunite.keys import Reference, TableKeys
from tabunite.privacy.policy import Policy
from tabunite.rules.evidence import Evidence
from tabunite.schema.fitting import fit_schema
from tabunite.schema.keys import checking
from tabunite.schema.keys.profiles import ColumnProfile, TableProfile, profile_tables
from tabunite.schema.keys.references import single_references
from tabunite.schema.keys.uniqueness import PERIOD, natural_key, own_key
from tabunite.schema.table import Schema
from tabunite.settings import TableSettings

TABLE = "table"  # what a table is called that has no others beside it


def fit_keyed_schema(frame: pd.DataFrame, settings: TableSettings, policy: Policy) -> tuple[Schema, Evidence]:
    """`fit_schema`, with the keys that are declared and, under `safe`, those that are found."""
    schema, evidence = fit_schema(frame, settings, policy)
    table, keys = profile_tables({TABLE: frame})[TABLE], _declared(frame, settings)
    if policy.is_safe and settings.references is None and not keys.references:
        keys = _with_self_references(table, keys, schema, settings)
    for reference in keys.references:
        checking.check_reference(TABLE, reference, {TABLE: frame})
    ids = {name for each in keys.references for name in (*each.columns, *each.to)}
    ids |= {name for name in keys.key if len(keys.key) == 1 and table.columns[name].sort != "moment"}
    learned = [name for name in ids if name in schema.columns and schema.columns[name].kind not in FAKE_KINDS]
    if kinds := {name: str(Kind.identifier) for name in learned if name not in settings.kinds}:
        settings = settings.model_copy(update={"kinds": settings.kinds | kinds})
        schema, evidence = fit_schema(frame, settings, policy)
    found = schema.person.columns if schema.person and settings.person is None else None
    if any(list(each.columns) == found for each in keys.references):  # a manager's team is not one person
        schema, evidence = fit_schema(frame, settings.model_copy(update={"person": False}), policy)
    if (
        policy.is_safe
        and not schema.person
        and settings.unique is None
        and not keys.unique
        and len(keys.key) < 2
    ):
        keys = _with_series_key(table, keys, schema)
    return replace(schema, keys=_kept(keys, schema)), evidence


def _declared(frame: pd.DataFrame, settings: TableSettings) -> TableKeys:
    if settings.lookup:
        raise TabUniteError("a single table cannot be a lookup, as the output would be a copy of it")
    declared = Layout.of(frame).declared
    stored = declared_keys({TABLE: frame}).get(TABLE, TableKeys())
    key = stored.key if settings.key is None else tuple(settings.key)
    unique = stored.unique if settings.unique is None else tuple(map(tuple, settings.unique))
    references = tuple(
        Reference(tuple(each.columns), TABLE, tuple(each.to or key), may_own=False)
        for each in settings.references or ()
    )
    if declared and settings.references is None:
        own = (each for each in stored.references if each.table == declared.table and len(each.columns) == 1)
        references = tuple(replace(each, table=TABLE, may_own=False) for each in own)
    if any(len(each.columns) > 1 for each in references):
        raise TabUniteError("within a single table, a reference must be one column")
    reasons = {name: "declared" for name, each in (("key", key), ("unique", unique)) if each}
    keys = TableKeys(key, unique, references, reasons=reasons)
    checking.check_unique(TABLE, keys, {TABLE: frame})
    return keys


def _with_self_references(
    table: TableProfile, keys: TableKeys, schema: Schema, settings: TableSettings
) -> TableKeys:
    may_be_ids = {
        name: each
        for name, each in table.columns.items()
        if name in schema.columns
        and settings.kinds.get(name, Kind.identifier) == Kind.identifier
        and (schema.columns[name].kind == Kind.identifier or each.is_id_like or each.says(subjects.STAFF))
    }
    table = replace(table, columns=may_be_ids)
    if len(may_be_ids) < 2 or not (
        key := keys.key or tuple(each[0].name for each in [own_key(table)] if each)
    ):
        return keys
    found = single_references(table, {TABLE: table}, {TABLE: TableKeys(key)})
    return replace(keys, references=tuple(replace(each, may_own=False) for each in found))


def _with_series_key(table: TableProfile, keys: TableKeys, schema: Schema) -> TableKeys:
    """One row for each store and day, or each country and year."""

    def is_time(column: ColumnProfile) -> bool:
        kept = schema.columns[column.name]
        return isinstance(kept, DatetimeColumn) or (kept.kind == Kind.number and column.says(PERIOD))

    learned = [
        x
        for name, x in table.columns.items()
        if name in schema.columns and schema.columns[name].kind not in FAKE_KINDS
    ]
    if any(map(is_time, learned)):
        found = natural_key(replace(table, columns={each.name: each for each in learned}), ())
        if found and sum(is_time(table.columns[name]) for name in found[0]) == 1:
            return replace(keys, unique=(found[0],), reasons=keys.reasons | {"unique": found[1]})
    return keys


def _kept(keys: TableKeys, schema: Schema) -> TableKeys:
    """Without those of dropped columns. One that the output could not keep is refused."""
    for columns in (keys.key, *keys.unique):
        if parted := [name for name in columns if name in schema.structures.by_name]:
            raise TabUniteError(
                f"column {parted[0]!r} has parts, so it cannot be in a key: declare another kind for it"
            )
    has = set(schema.columns).issuperset
    references = tuple(each for each in keys.references if has((*each.columns, *each.to)))
    for name in (name for each in references for name in (*each.columns, *each.to)):
        if schema.columns[name].kind not in FAKE_KINDS:
            raise TabUniteError(f"column {name!r} is part of a reference, so its kind must be identifier")
    unique = tuple(filter(has, keys.unique))
    return replace(keys, key=keys.key if has(keys.key) else (), unique=unique, references=references)
