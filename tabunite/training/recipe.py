"""A model's recipe is a frozen dataclass of numbers; `settings` override its fields."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, TypeVar

from tabunite.errors import TabUniteError, unknown_name

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

R = TypeVar("R", bound="DataclassInstance")


def override(recipe: R, settings: Mapping[str, Any]) -> R:
    defaults = asdict(recipe)
    for name, value in settings.items():
        if name not in defaults:
            raise unknown_name("setting", name, defaults)
        kind = type(defaults[name])
        if kind is int and not (type(value) is int and value > 0):
            raise TabUniteError(f"setting {name} must be a whole number above zero, not {value!r}")
        if kind is float and not (type(value) in (int, float) and value >= 0):
            raise TabUniteError(f"setting {name} must be a number, zero or above, not {value!r}")
        if kind not in (int, float) and type(value) is not kind:
            raise TabUniteError(f"setting {name} must be a {kind.__name__}, not {value!r}")
    return replace(recipe, **settings)
