"""The rules of one table, as they are gathered."""

from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from tabunite.rules.base import Rule


@dataclass
class RuleBook:
    """Rules so far. A column follows from at most one of them, and never from itself."""

    rules: list[Rule] = field(default_factory=list)
    sources: dict[str, list[str]] = field(default_factory=dict)

    def ancestors(self, name: str) -> set[str]:
        return {name}.union(*(self.ancestors(each) for each in self.sources.get(name, ())))

    def add(self, rule: Rule) -> bool:
        *terms, result = rule.names
        if rule.derives:
            if result in self.sources or any(result in self.ancestors(term) for term in terms):
                return False
            self.sources[result] = terms
        self.rules.append(rule)
        return True

    def covers(self, names: list[str], sort: type = Rule) -> bool:
        return any(isinstance(rule, sort) and set(names) <= set(rule.names) for rule in self.rules)

    def in_order(self) -> list[Rule]:
        rank = {name: at for at, name in enumerate(TopologicalSorter(self.sources).static_order())}
        return sorted(self.rules, key=lambda rule: rank[rule.names[-1]] if rule.derives else len(rank))
