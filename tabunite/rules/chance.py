"""How likely independent columns are to obey a rule, and how many slips a rule survives."""

from typing import Any

import numpy as np
from scipy.special import gammaln

_LARGE = 0.015  # of the people
_FEWEST = 12  # what holds of a smaller group, such as one family, is an accident however unlikely


def slips(cases: Any) -> Any:
    """How many people may break a rule that was put to the test by so many, before it is no rule.

    One from 30 cases on and four from 330, who are too few to come out anyway; then one in a thousand.
    """
    return np.maximum(np.minimum((cases + 70) // 100, 4), cases // 1000).astype(int)


def log_choices(among: Any, chosen: Any) -> Any:
    return gammaln(among + 1) - gammaln(chosen + 1) - gammaln(among - chosen + 1)


def log_chance_apart(people: Any, first: Any, second: Any, both: Any) -> Any:
    """The hypergeometric chance that two random groups of these sizes have so few members in common."""
    with np.errstate(invalid="ignore"):
        exact = log_choices(first, both) + log_choices(people - first, second - both)
        exact = exact - log_choices(people, second)
    expected = first * second / np.maximum(people, 1)
    # Among the many small cells of related columns, one with a few people is rare and not wrong.
    is_few = (both <= slips(np.where(expected >= _LARGE * people, expected, expected / 10))) & np.isfinite(
        exact
    )
    return np.where(is_few & (np.minimum(first, second) >= _FEWEST), exact, 0.0)


def log_chance_never(people: Any, first: Any, second: Any) -> Any:
    """The chance that two random groups of these sizes have no member in common."""
    return log_choices(people - first, second) - log_choices(people, second)
