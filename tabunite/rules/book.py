"""The rules of one table, as they are gathered."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from graphlib import TopologicalSorter

import numpy as np

from tabunite.rules.base import Rule

_MOST_EXCUSED = 0.02  # of the rows, by all the rules that are found together
_FEWEST_EXCUSED = 4


@dataclass
class RuleBook:
    """Rules so far. A column follows from at most one of them, and never from itself."""

    rules: list[Rule] = field(default_factory=list)
    sources: dict[str, list[str]] = field(default_factory=dict)
    _by_name: dict[str, list[Rule]] = field(default_factory=lambda: defaultdict(list))
    _excused: set[int] = field(default_factory=set)

    def ancestors(self, name: str) -> set[str]:
        found, waiting = set(), [name]
        while waiting:
            found.add(last := waiting.pop())
            waiting += [each for each in self.sources.get(last, ()) if each not in found]
        return found

    def can_derive(self, rule: Rule) -> bool:
        *terms, result = rule.names
        return result not in self.sources and not any(result in self.ancestors(term) for term in terms)

    def add(self, rule: Rule) -> bool:
        if replace(rule, declared=True) in self._by_name[rule.names[0]]:
            return True
        if rule.derives:
            if not self.can_derive(rule):
                return False
            self.sources[rule.names[-1]] = rule.names[:-1]
        self.rules.append(rule)
        for name in rule.names:
            self._by_name[name].append(rule)
        return True

    def excuse(self, rows: np.ndarray) -> bool:
        """Take the marked rows for slips, unless the rules would then rule out a real part of the table."""
        excused = self._excused | set(np.flatnonzero(rows).tolist())
        if len(excused) > max(_MOST_EXCUSED * len(rows), _FEWEST_EXCUSED):
            return False
        self._excused = excused
        return True

    def about(self, names: list[str]) -> list[Rule]:
        """The rules that name all of these columns."""
        return [rule for rule in self._by_name[names[0]] if set(names) <= set(rule.names)]

    def covers(self, names: list[str], sort: type | tuple[type, ...] = Rule) -> bool:
        return any(isinstance(rule, sort) for rule in self.about(names))

    def ties(self, pair: list[str]) -> bool:
        """Whether one follows from the other or both from a third, or a rule says how they go together."""
        first, second = map(self.ancestors, pair)
        is_linked = pair[0] in second or pair[1] in first or len((first | second) - self.sources.keys()) == 1
        return is_linked or any(rule.ties_values for rule in self.about(pair))

    def in_order(self) -> list[Rule]:
        """Each after those that compute its terms, and else by name: declaring a rule does not move it."""
        depth: dict[str, int] = {}
        for name in TopologicalSorter(self.sources).static_order():
            depth[name] = 1 + max((depth[each] for each in self.sources.get(name, ())), default=0)

        def place(rule: Rule) -> tuple[float, list[str], str]:
            after = max(depth.get(name, 1) for name in rule.names) + (0 if rule.derives else 0.5)
            return after if rule.writes else np.inf, rule.names, rule.describe()

        return sorted(self.rules, key=place)
