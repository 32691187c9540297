"""Model files of earlier formats, brought up to the current one as they are read."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

from tabunite.bundle import Bundle, damaged
from tabunite.errors import TabUniteError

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


@contextmanager
def migrated(model: Bundle, path: Path) -> Iterator[Bundle]:
    """Build the model inside the block.

    Format 1's checksum leaves out the tensors' names, dtypes and shapes, so damage to them shows only there.
    """
    try:
        yield reduce(lambda bundle, step: step(bundle), _STEPS[model.version - 1 :], model)
    except (KeyError, IndexError, TypeError, ValueError, RuntimeError) as error:
        if model.version > 1 or isinstance(error, TabUniteError):
            raise
        raise damaged(path) from error


def _from_format_1(model: Bundle) -> Bundle:
    """It called the schema a plan, and named columns and rules by their Python classes.

    Its default model is now called `stateflow`.
    """
    for name, array in model.arrays.items():
        if array.dtype != float and (
            name.startswith(("encoder/", "generator/marginals/")) or name == "generator/cells"
        ):
            raise TypeError(f"{name} was written as float64")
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
    about = model.meta["about"]
    about = about | {"model": "stateflow"} if about["model"] == "tabunite" else about
    return Bundle(_renamed(model.meta | {"plan": schema, "about": about}, plan="schema"), model.arrays)


def _tagged(state: dict[str, Any]) -> dict[str, Any]:
    return state | {"tag": _FORMAT_1_TAGS[state["class"]]}


def _renamed(state: dict[str, Any], **names: str) -> dict[str, Any]:
    return {names.get(key, key): value for key, value in state.items()}


_STEPS = [_from_format_1]
