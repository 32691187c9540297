"""Finding states of two columns that never meet: no man is pregnant, no open case has an end date."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np

from tabunite.rules.base import Rule
from tabunite.rules.book import RuleBook
from tabunite.rules.chance import log_chance_apart, log_choices
from tabunite.rules.combinations import Combinations, make_combinations
from tabunite.rules.evidence import Evidence
from tabunite.rules.if_then import IfThen, found_if_then
from tabunite.rules.views import Screen, View, best_pairs

_PAIRS = 2_500  # examined in all, unless that leaves a column fewer partners than this:
_FEWEST_PARTNERS = 12
_NEARLY_ALL = 0.995
_MOST_CASES = 3  # a pair that takes more if-thens is kept as a list of combinations

Known = dict[View, dict[View, np.ndarray]]  # for two views, the pairs of states that some rule already bars


def find_exclusions(views: list[View], screen: Screen, evidence: Evidence, book: RuleBook) -> None:
    if len(views) < 2:
        return
    scores = screen.missing_pairs()
    known: Known = defaultdict(dict)
    names = np.array([view.name for view in views], object)
    scores[names[:, None] == names] = 0
    # The strongest come first, so that a chain is kept as its links and not as all that follows from them.
    for at in best_pairs(scores, max(_FEWEST_PARTNERS, _PAIRS // len(views))):
        first, second = (views[each] for each in sorted(at))
        if second not in known[first]:
            barred = _examine(
                _Pair(first, second, evidence, screen.usual_log_chance), _implied(first, second, known), book
            )
            known[first][second], known[second][first] = barred, barred.T


def _implied(first: View, second: View, known: Known) -> np.ndarray:
    """The pairs of states that leave some third column no state to be in."""
    implied = np.zeros((first.size, second.size), bool)
    for third in known[first].keys() & known[second].keys():
        if third.counts.sum() >= _NEARLY_ALL * len(third.states):
            implied |= ~((~known[first][third] & (third.counts > 0)) @ ~known[third][second])
    return implied


@dataclass(frozen=True)
class _Pair:
    first: View
    second: View
    evidence: Evidence
    usual_log_chance: float

    @property
    def names(self) -> list[str]:
        return [self.first.name, self.second.name]

    @cached_property
    def cells(self) -> np.ndarray:
        """Each row's cell in the table of the two views, or -1."""
        first, second = self.first.states, self.second.states
        return np.where((first | second) < 0, -1, first * self.second.size + second)

    @cached_property
    def holders(self) -> np.ndarray:
        size = self.first.size * self.second.size
        return self.evidence.statistics.holders(self.cells, size).reshape(self.first.size, -1)

    @cached_property
    def counts(self) -> np.ndarray:
        """With each person in one cell only."""
        if self.evidence.statistics.people is None:
            return self.holders
        witnessed = self.cells[self.evidence.witnesses(self.cells >= 0)]
        return np.bincount(witnessed, minlength=self.holders.size).reshape(self.holders.shape)

    def rows_in(self, cells: np.ndarray) -> np.ndarray:
        return np.append(cells.ravel(), False)[self.cells]


def _examine(pair: _Pair, implied: np.ndarray, book: RuleBook) -> np.ndarray:
    """Add the pair's rules, and say which of its cells are now barred."""
    evidence, unseen = pair.evidence, pair.holders == 0
    of_values = not (pair.first.is_emptiness or pair.second.is_emptiness)
    if of_values and book.ties(pair.names):
        return unseen
    possible = np.outer(pair.first.counts > 0, pair.second.counts > 0)
    if not (possible & ~implied & (pair.holders <= max(4, pair.holders.sum() // 1000))).any():
        return implied
    barred = _never_met(pair) & possible
    if of_values and (unseen & possible & ~barred & ~implied).any() and _is_closed_list(pair, barred):
        _add([make_combinations(pair.names, evidence)], evidence, book)
        return unseen
    barred &= unseen | ~implied
    if (barred & ~unseen).any() and not book.excuse(pair.rows_in(barred)):
        barred &= unseen
    if (barred & ~implied).any():
        _add(list(_rules(pair, barred)), evidence, book)
    return barred | implied


def _is_closed_list(pair: _Pair, barred: np.ndarray) -> bool:
    """Whether much is ruled out, and so few combinations are seen once that none can be missing."""
    counts, unseen, evidence = pair.counts, pair.holders == 0, pair.evidence
    people, rare = counts.sum(), counts < evidence.statistics.least
    rare[-1], rare[:, -1] = True, True  # the values that have no state of their own
    shares = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(people, 1) ** 2
    unused = shares[unseen].sum()
    return bool(
        unused >= 0.2
        # The list bars the rare combinations too, so it must bar more than that which nothing else does.
        and counts[rare].sum() <= people * shares[unseen & ~barred].sum()
        and (counts == 1).sum() <= people // 1000
        and counts[rare].sum() <= 0.02 * people
        and log_choices(counts.size, unseen.sum()) + people * np.log1p(-unused) < evidence.threshold
    )


def _add(rules: list[Rule], evidence: Evidence, book: RuleBook) -> None:
    for rule in rules:
        if getattr(rule, "rows", True) and not evidence.bars_a_public_label(rule):
            book.add(rule)


def _never_met(pair: _Pair) -> np.ndarray:
    counts, holders, evidence = pair.counts, pair.holders, pair.evidence
    people = counts.sum()

    def limit(slips: np.ndarray) -> np.ndarray:
        """Where near misses are usual, a few rows are more often the end of a slope than typos."""
        return np.minimum(evidence.threshold - log(counts.size), pair.usual_log_chance * (1 + slips))

    barred = log_chance_apart(people, counts.sum(axis=1)[:, None], counts.sum(axis=0), holders) < limit(
        holders
    )
    # Cells that prove nothing one by one may do so together: all that one state is never seen with.
    for own, held, marked in ((counts, holders, barred), (counts.T, holders.T, barred.T)):
        rare = held < evidence.statistics.least
        strays = (held * rare).sum(axis=1)
        chances = log_chance_apart(people, own.sum(axis=1), rare @ own.sum(axis=0), strays)
        is_closed = chances + log_choices(rare.shape[1], rare.sum(axis=1)) < limit(strays)
        marked |= rare & (is_closed & ~rare.all(axis=1))[:, None]
    # Slips must never be most of what there is of a state.
    lost = holders * barred
    is_spared = (4 * lost.sum(axis=1) > holders.sum(axis=1))[:, None] | (
        4 * lost.sum(axis=0) > holders.sum(axis=0)
    )
    return barred & ~(is_spared & (holders > 0))


def _rules(pair: _Pair, barred: np.ndarray) -> Iterator[Rule]:
    first, second = pair.first, pair.second
    cases = [len(_patterns(each)) for each in (barred, barred.T)]
    if min(cases) > _MOST_CASES:
        listed = [[first.values[a].item(), second.values[b].item()] for a, b in np.argwhere(barred[:-1, :-1])]
        shared = pair.evidence.statistics.fact(listed, pair.cells >= 0)
        yield Combinations(names=pair.names, rows=shared or [], forbidden=True)
        barred = barred.copy()
        barred[:-1, :-1] = False
    # Emptiness reads best as the consequence, and else the way with the fewest cases and fewest choices left.
    open_states = [
        (~each[each.any(axis=1)] & (view.counts > 0)).sum()
        for each, view in ((barred, second), (barred.T, first))
    ]
    if not second.is_emptiness and (cases[1], open_states[1]) < (cases[0], open_states[0]):
        first, second, barred = second, first, barred.T
    yield from _if_thens(first, second, barred, pair.evidence)


def _patterns(barred: np.ndarray) -> list[np.ndarray]:
    return list({row.tobytes(): row for row in barred if row.any()}.values())


def _if_thens(when: View, then: View, barred: np.ndarray, evidence: Evidence) -> Iterator[IfThen]:
    patterns = _patterns(barred)
    both_ways = (
        len(patterns) == 2
        and barred[when.counts > 0].any(axis=1).all()
        and (patterns[0] != patterns[1])[then.counts > 0].all()
    )
    ways = [[when.cells((barred == each).all(axis=1)), then.cells(~each)] for each in patterns]
    for tests in [min(ways, key=lambda way: (way[1].negated, way[0].negated))] if both_ways else ways:
        is_whole = all(
            test.asks_emptiness == view.is_emptiness for test, view in zip(tests, (when, then), strict=True)
        )
        if is_whole and (rule := found_if_then([when.name, then.name], tests, evidence, bool(both_ways))):
            yield rule
