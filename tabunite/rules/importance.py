"""Which few of a table's rules its owner would want to read."""

import numpy as np

from tabunite.columns.base import Values
from tabunite.rules.base import Columns, Rule
from tabunite.rules.codes import Codes

_MAIN_RULES = 12
_RULES_A_COLUMN = 2


def by_importance(rules: list[Rule], values: Values, columns: Columns) -> list[tuple[Rule, bool]]:
    """Each rule and whether it is a main one, by how many rows of shuffled columns would break it.

    Declared rules are always main. Of many, one that is only about columns already spoken of is not.
    """
    rng = np.random.default_rng(0)
    shuffled = {name: rng.permutation(cells) for name, cells in values.items()}

    def weight(rule: Rule) -> tuple[bool, bool, float]:
        share = float(rule.broken(shuffled, columns).mean())
        return rule.declared, isinstance(rule, Codes) or (rule.ties_values and share > 0.05), share

    ranked, spoken = sorted(rules, key=weight, reverse=True), dict.fromkeys(columns, 0)
    main: list[bool] = []
    for rule in ranked:
        is_new = rule.derives or max(spoken[name] for name in rule.names) < _RULES_A_COLUMN
        main.append(rule.declared or len(rules) <= _MAIN_RULES or (is_new and sum(main) < _MAIN_RULES))
        for name in rule.names:
            spoken[name] += main[-1]
    return sorted(zip(ranked, main, strict=True), key=lambda each: not each[1])
