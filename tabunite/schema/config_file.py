"""A schema as a settings file, to edit and to keep under version control."""

import json
import re
from dataclasses import replace
from typing import Any

from tabunite.columns.kinds import Kind
from tabunite.errors import TabUniteError
from tabunite.rules.base import Rule
from tabunite.rules.declared import parse_rule
from tabunite.rules.evidence import Evidence
from tabunite.schema.table import Schema
from tabunite.settings import Settings

_HEAD = "# Settings for TabUnite's --config. Any flag can be a key here, and a flag on the command line wins."


def config_text(schema: Schema, evidence: Evidence, settings: Settings, columns: list[str]) -> str:
    """What was given, and all that was inferred with its reason. `columns` include dropped ones."""
    given = settings.model_dump(exclude_defaults=True, exclude={"columns", "kinds", "rules"})
    found = [_rule_line(rule, evidence) for rule in schema.rules if not rule.declared]
    kinds = dict.fromkeys(_kind_line(schema, name) for name in schema.columns)
    kinds |= {
        f"{_toml(name)} = {_toml(kind)}": None for name, kind in settings.kinds.items() if name not in columns
    }
    paragraphs = [
        [_HEAD, *(f"{key} = {_toml(value)}" for key, value in given.items())],
        ["# A table with a new or a missing column is refused.", "columns = [", *_entries(columns), "]"],
        ["rules = [", *_entries(settings.rules), *found, "]"],
        ["[kinds]", *kinds],
    ]
    return "\n\n".join(map("\n".join, paragraphs)) + "\n"


def _kind_line(schema: Schema, name: str) -> str:
    """The parts of a structured column all give its one line."""
    if owner := schema.structures.owner(name):
        return f"{_toml(owner.name)} = {_toml(Kind.structured)}  {_comment(owner.describe())}"
    return f"{_toml(name)} = {_toml(schema.columns[name].kind)}  {_comment(schema.columns[name].reason)}"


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
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(each)}" for key, each in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace(
        "\x7f", r"\u007f"
    )  # TOML reads JSON's texts and lists


def _comment(text: str) -> str:
    """A line break in a column's name must not end the comment."""
    return "# " + re.sub(r"[\x00-\x1f\x7f]", " ", text)
