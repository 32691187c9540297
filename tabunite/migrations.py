"""Model files of earlier formats, brought up to the current one as they are read."""

from dataclasses import replace
from typing import Any

from tabunite.bundle import FORMAT_VERSION, Bundle

_FORMAT_1_TAGS = {
    "LabelColumn": "labels",
    "InventedColumn": "fake",
    "NumberColumn": "number",
    "MomentColumn": "datetime",
    "Order": "order",
    "Formula": "formula",
    "Lookup": "lookup",
    "Combinations": "combinations",
}


def migrated(model: Bundle) -> Bundle:
    for step in _STEPS[model.version - 1 :]:
        model = step(model)
    return replace(model, version=FORMAT_VERSION)


def _from_format_1(model: Bundle) -> Bundle:
    """It called the schema a plan, and named columns and rules by their Python classes."""
    plan = model.meta["plan"]
    columns = [
        _tagged(column) | {"original": _renamed(column["storage"], spelling="text_format")}
        for column in plan["columns"]
    ]
    schema = plan | {
        "columns": columns,
        "rules": list(map(_tagged, plan["rules"])),
        "layout": _renamed(plan["layout"], spellings="text_formats"),
    }
    return Bundle(_renamed(model.meta | {"plan": schema}, plan="schema"), model.arrays)


def _tagged(state: dict[str, Any]) -> dict[str, Any]:
    return state | {"tag": _FORMAT_1_TAGS[state["class"]]}


def _renamed(state: dict[str, Any], **names: str) -> dict[str, Any]:
    return {names.get(key, key): value for key, value in state.items()}


_STEPS = [_from_format_1]
