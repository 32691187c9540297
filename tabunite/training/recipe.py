"""A model's recipe is a frozen dataclass of numbers; `settings` override its fields."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import NonNegativeFloat, PositiveInt, TypeAdapter, ValidationError

from tabunite.errors import TabUniteError, check_name

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

R = TypeVar("R", bound="DataclassInstance")

_NUMBERS = {int: (PositiveInt, "whole number above zero"), float: (NonNegativeFloat, "number, zero or above")}


def override(recipe: R, settings: Mapping[str, Any]) -> R:
    defaults = asdict(recipe)
    return replace(recipe, **{name: _checked(name, value, defaults) for name, value in settings.items()})


def _checked(name: str, value: Any, defaults: Mapping[str, Any]) -> Any:
    check_name("setting", name, defaults)
    kind = type(defaults[name])
    allowed, wanted = _NUMBERS.get(kind, (kind, kind.__name__))
    try:
        return TypeAdapter(allowed).validate_python(value, strict=True)
    except ValidationError:
        raise TabUniteError(f"setting {name} must be a {wanted}, not {value!r}") from None
