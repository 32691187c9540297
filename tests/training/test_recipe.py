from dataclasses import dataclass

import pytest

from tabunite.errors import TabUniteError
from tabunite.training.recipe import override


@dataclass(frozen=True)
class Recipe:
    steps: int = 10
    rate: float = 0.1
    vote: bool = False
    sampler: str = "ddpm"


def test_only_the_named_fields_change():
    assert override(Recipe(), {"rate": 0, "vote": True}) == Recipe(rate=0.0, vote=True)


@pytest.mark.parametrize(
    ("name", "values", "wanted"),
    [
        ("steps", [0, -1, 2.0, "3", True, None], "whole number above zero"),
        ("rate", [-0.1, float("nan"), "0.1", True], "number, zero or above"),
        ("vote", [1, "true"], "bool"),
        ("sampler", [1, ["ddim"]], "str"),
    ],
)
def test_a_bad_value_is_named_with_what_is_wanted(name, values, wanted):
    for value in values:
        with pytest.raises(TabUniteError) as caught:
            override(Recipe(), {name: value})
        assert str(caught.value) == f"setting {name} must be a {wanted}, not {value!r}"
