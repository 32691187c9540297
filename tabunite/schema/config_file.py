"""A schema as a settings file, to edit and to keep under version control."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from tabunite.columns.kinds import Kind
from tabunite.errors import TabUniteError
from tabunite.io.locations import hide_passwords
from tabunite.keys import KeyGraph
from tabunite.rules.base import Rule
from tabunite.rules.declared import parse_rule
from tabunite.rules.evidence import Evidence
from tabunite.schema.keys.summary import key_lines
from tabunite.schema.table import Schema
from tabunite.settings import Settings, TableSettings

_BARE = re.compile(r"[A-Za-z_]+")
_OF_KEYS = ("key", "unique", "references", "order", "lookup")
_HEAD = "# Settings for TabUnite's --config. Any flag can be a key here, and a flag on the command line wins."


def config_text(
    schema: Schema, evidence: Evidence, settings: Settings, columns: list[str], order: str | None = None
) -> str:
    """What was given, and all that was inferred with its reason. `columns` include dropped ones."""
    given = _given(settings, {"columns", "kinds", "rules", "tables"})
    person = schema.person
    if person and settings.person is None and len(person.columns) == 1 and person.columns[0] in columns:
        given.append(f"person = {_toml(person.columns[0])}  {_comment(person.reason)}")
    if order in columns and settings.order is None:
        given.append(f"order = {_toml(order)}  # it changes between one person's rows")
    if settings.key is settings.unique is settings.references is None:
        given += [_comment(f"found again in each run: {line}") for line in key_lines(schema.keys)]
    found = [_rule_line(rule, evidence) for rule in schema.rules if not rule.declared]
    kinds = _kind_lines(schema, settings, columns)
    paragraphs = [
        [_HEAD, *given],
        ["# A table with a new or a missing column is refused.", "columns = [", *_entries(columns), "]"],
        ["rules = [", *_entries(settings.rules), *found, "]"],
        ["[kinds]", *kinds],
    ]
    return "\n\n".join(map("\n".join, paragraphs)) + "\n"


def related_config_text(
    graph: KeyGraph, schemas: Mapping[str, Schema], settings: Settings, columns: Mapping[str, list[str]]
) -> str:
    """The same for many tables, with their keys. `schemas` are those of the tables that are learned."""
    run = _given(settings, {"tables", *TableSettings.model_fields})
    if graph.person and graph.person in columns:
        run.append(
            f"person = {_toml(graph.person)}  {_comment(graph.tables[graph.person].reasons['person'])}"
        )
    elif settings.person_table() is False:
        run.append("person = false")
    paragraphs = [[_HEAD, *run]]
    for name, own in columns.items():
        said, schema = settings.of_table(name), schemas.get(name)
        lines = [*_key_lines(graph.without_implied(), name), *_given(said, {"columns", "kinds", *_OF_KEYS})]
        paragraphs.append([f"[tables.{_toml(name)}]", f"columns = {_toml(own)}", *lines])
        keyed = {column for each in graph.tables[name].references for column in each.columns}
        kinds = _kind_lines(schema, said, set(own) - keyed)
        paragraphs += [[f"[tables.{_toml(name)}.kinds]", *kinds]] * bool(kinds)
    return "\n\n".join(map("\n".join, paragraphs)) + "\n"


def _given(settings: TableSettings, left_out: set[str]) -> list[str]:
    given = settings.model_dump(exclude_defaults=True, exclude=left_out)
    return [f"{key} = {hide_passwords(_toml(value))}" for key, value in given.items()]


def _key_lines(graph: KeyGraph, name: str) -> list[str]:
    keys = graph.tables[name]
    said = {"key": keys.key, "unique": keys.unique, "order": keys.order or False, "lookup": keys.lookup}
    lines = [
        f"{key} = {_toml(value)}" + (f"  {_comment(keys.reasons[key])}" if key in keys.reasons else "")
        for key, value in said.items()
    ]
    entries = []
    for each in keys.references:
        entry = {"columns": each.columns, "table": each.table, "to": each.to}
        entries.append(
            f"    {_toml(entry if each.may_own else entry | {'owns': False})},  {_comment(each.reason)}"
        )
    return [*lines, "references = [", *entries, "]"] if entries else [*lines, "references = []"]


def _kind_lines(schema: Schema | None, settings: TableSettings, columns: Collection[str]) -> list[str]:
    """The parts of a structured column all give its one line."""
    found = {}
    for name, column in schema.columns.items() if schema else ():
        if schema and (owner := schema.structures.owner(name)):
            found[owner.name] = f"{_toml(Kind.structured)}  {_comment(owner.describe())}"
        else:
            found[name] = f"{_toml(column.kind)}  {_comment(column.reason)}"
    kinds = {name: each for name, each in found.items() if name in columns}
    kinds |= {name: _toml(kind) for name, kind in settings.kinds.items() if name not in kinds}
    return [f"{_toml(name)} = {each}" for name, each in kinds.items()]


def _rule_line(rule: Rule, evidence: Evidence) -> str:
    try:
        can_be_stated = parse_rule(rule.declaration, evidence) == replace(rule, declared=False)
    except TabUniteError:
        can_be_stated = False
    if can_be_stated:
        return f"    {_toml(rule.declaration)},  # found in the real rows"
    return f"    {_comment(f'found again in each run: {rule.describe()}')}"


def _entries(texts: list[str]) -> list[str]:
    return [f"    {_toml(text)}," for text in texts]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{ "
            + ", ".join(
                f"{key if _BARE.fullmatch(key) else _toml(key)} = {_toml(each)}"
                for key, each in value.items()
            )
            + " }"
        )
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")  # TOML reads JSON's texts


def _comment(text: str) -> str:
    """A line break in a column's name must not end the comment."""
    return "# " + re.sub(r"[\x00-\x1f\x7f]", " ", text)
