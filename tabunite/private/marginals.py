"""Choose the marginals that the mixture gets most wrong, measure them, fit it again, and repeat.

The loop is that of AIM (McKenna et al. 2022, arXiv:2201.12677), with several marginals a round.
"""

import math
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np

from tabunite.models.private.fitting import Measurement, MixtureFit, outer_mean
from tabunite.models.private.views import View, views_of
from tabunite.privacy.ledger import Candidate
from tabunite.private import lookups
from tabunite.private.budget import Budget
from tabunite.private.domain import Found

Places = tuple[int, ...]  # of columns

_SIZES, _LARGEST_IN_A_TRIPLE = (2, 3, 5, 8, 12), 8
_MOST_PAIRS, _TRIPLES_A_ROUND = 5_000, 120
_MOST_MARGINALS, _MOST_WORK = 600, 250_000  # the work is components times marginals
_USUAL_STRENGTH = 4_000
_LOOKUP_ROUNDS, _MOST_TRIES = (2, 5), 5


@dataclass(frozen=True)
class Recipe:
    components: int = 256  # at the usual strength. Less noise is worth more of them
    marginals: float = 3.0  # scales how many are measured
    rounds: int = 16
    choosing: float = 0.1  # the share of the marginals' budget that goes to choosing them
    handicap: float = 0.2  # of a marginal, in deviations of the noise for each of its cells
    level: float = 0.15  # see `View.features`
    penalty: float = 1.2
    target_penalty: float = 0.1  # of the usual one
    favour: float = 3.0  # the budget of a pair of the target or of a rule, in usual ones
    smoothness: float = 0.7
    steps: int = 30  # after each round
    last_steps: int = 300
    rate: float = 0.15


@dataclass(frozen=True)
class _Offer:
    """A set of columns with all the resolutions at which it can be measured."""

    places: Places
    views: list[list[View]]
    candidate: Candidate
    indicators: list[np.ndarray]
    cells: np.ndarray  # of each of its marginals


class Learner:
    def __init__(self, budget: Budget, columns: Mapping[str, Found], recipe: Recipe, seed: int) -> None:
        self._ledger, self._rows, self._recipe = budget.ledger, budget.rows, recipe
        self._names, self._bins = list(columns), [each.bins for each in columns.values()]
        self._rng = np.random.default_rng(seed)
        self._views = {at: views_of(bins, _SIZES) for at, bins in enumerate(self._bins) if bins.size > 1}
        self._offers: dict[Places, _Offer] = {}
        # How far the table stands out from noise: its rows, in deviations of a count with all the budget.
        self._strength = self._rows / self._ledger.deviation(self._ledger.left)
        self._count = min(
            math.ceil(recipe.marginals * len(self._views) ** 0.7 * self._strength**0.25), _MOST_MARGINALS
        )
        worth = recipe.components * min(max(self._strength / _USUAL_STRENGTH, 1) ** 0.5, 4)
        components = min(worth, max(_MOST_WORK / (self._count + 1), recipe.components))
        self.fit = MixtureFit(self._bins, round(components), recipe.smoothness, self._rng)
        self._measurements = [
            Measurement(
                (at,),
                (_single(np.eye(each.bins.size)),),
                _single(each.bins.masses),
                _single(each.deviations / self._rows),
            )
            for at, each in enumerate(columns.values())
        ]
        self._tried: list[set[int]] = []  # as lookups
        self.lookups: dict[tuple[str, str], np.ndarray] = {}  # by leader and follower, the follower's states

    def learn(
        self, tied: Sequence[Sequence[str]], target: str | None, free: Collection[str], seconds: float
    ) -> None:
        """Spend what is left of the budget.

        The `tied` pairs are measured first, with the pairs of the `target`. Only `free` columns may be
        found to follow each other. `seconds` limit the mixture's own steps, on whose time no row bears.
        """
        recipe, rounds = self._recipe, min(self._recipe.rounds, self._count)
        pairs = [*tied, *((target, name) for name in self._names if target in self._names and name != target)]
        wanted = sorted({tuple(sorted(map(self._names.index, pair))) for pair in pairs})
        wanted = [pair for pair in wanted if set(pair) <= self._views.keys()]
        penalty = recipe.penalty * self._strength / 10
        penalties = [penalty * (recipe.target_penalty if name == target else 1) for name in self._names]
        if wanted:
            share = min(recipe.favour * len(wanted) / self._count, 0.3) * self._ledger.left
            self._round(wanted, len(wanted), share)
        for turn in range(rounds):
            if turn in _LOOKUP_ROUNDS:
                self._find_lookups(free)
            self._round(
                self._sets(), math.ceil(self._count / rounds), 0.999999 * self._ledger.left / (rounds - turn)
            )
            steps = recipe.last_steps if turn == rounds - 1 else recipe.steps
            steps, started = steps if seconds > 0 else max(steps // 5, 1), time.monotonic()
            self.fit.improve(self._measurements, penalties, steps, recipe.rate)
            seconds -= time.monotonic() - started

    def _measured_pairs(self) -> list[Places]:
        measured = {each.columns for each in self._measurements if len(each.columns) == 2}
        return sorted({tuple(sorted(pair)) for pair in measured if set(pair) <= self._views.keys()})

    def _sets(self) -> list[Places]:
        """Single columns, pairs, and some of the triples that two measured pairs span."""
        spanned = {tuple(sorted({*a, *b})) for a, b in combinations(self._measured_pairs(), 2) if {*a} & {*b}}
        sets: list[Places] = [(at,) for at in self._views]
        for some, most in (
            (list(combinations(self._views, 2)), _MOST_PAIRS),
            (sorted(spanned), _TRIPLES_A_ROUND),
        ):
            sets += [some[at] for at in self._rng.permutation(len(some))[:most]]
        return sets

    def _offer(self, places: Places) -> _Offer:
        if places not in self._offers:
            most = _LARGEST_IN_A_TRIPLE if len(places) == 3 else math.inf
            views = [[view for view in self._views[at] if view.size <= most] for at in places]
            groupings = tuple(tuple(view.groups for view in each) for each in views)
            candidate = Candidate(tuple(self._names[at] for at in places), groupings)
            cells = reduce(np.multiply.outer, [np.array([view.size for view in each]) for each in views])
            self._offers[places] = _Offer(
                places, views, candidate, list(map(_single, candidate.indicators)), cells
            )
        return self._offers[places]

    def _round(self, sets: list[Places], picks: int, share: float) -> None:
        recipe, picks = self._recipe, min(picks, len(sets))
        measuring = (1 - recipe.choosing) * share / picks
        handicap = recipe.handicap * self._ledger.deviation(measuring)
        rows, chances = self.fit.weights * self._rows, self.fit.chances
        offers, guesses = {offer.candidate: offer for offer in map(self._offer, sets)}, {}
        for candidate, offer in offers.items():
            groups = [each @ chances[at] for at, each in zip(offer.places, offer.indicators, strict=True)]
            guesses[candidate] = outer_mean(rows, groups), handicap * offer.cells
        worst = self._ledger.worst("choosing marginals", recipe.choosing * share, picks, guesses)
        for candidate, chosen in worst:
            offer = offers[candidate]
            level = (0, recipe.level, 1)[len(offer.places) - 1]
            features = [views[at].features(level) for views, at in zip(offer.views, chosen, strict=True)]
            self._measure(offer.places, features, measuring)

    def _measure(self, places: Places, features: list[np.ndarray], share: float) -> np.ndarray:
        names = [self._names[at] for at in places]
        sums, deviation = self._ledger.measure("measuring marginals", share, names, features)
        means = _single(sums / self._rows)
        self._measurements.append(
            Measurement(places, tuple(map(_single, features)), means, float(deviation / self._rows))
        )
        return means

    def _find_lookups(self, free: Collection[str]) -> None:
        """A follower is offered no more, as all that its leader learns holds for it too."""
        weights, chances = self.fit.weights, self.fit.chances
        tried_before = len(self._tried)
        for leader, follower in (each for pair in self._measured_pairs() for each in (pair, pair[::-1])):
            names, bins = (self._names[leader], self._names[follower]), self._bins[follower]
            is_open = {leader, follower} <= self._views.keys() and set(names) <= set(free)
            is_new = {leader, follower} not in self._tried[tried_before:] and len(self._tried) < _MOST_TRIES
            if not (is_open and is_new) or any(names[1] in each for each in self.lookups):
                continue
            table = outer_mean(weights, [chances[leader], chances[follower]])
            if lookups.may_follow(self._bins[leader], bins, table):
                self._tried.append({leader, follower})
                indicators = [np.eye(size) for size in table.shape]
                table += self._measure((leader, follower), indicators, lookups.TO_MEASURE * self._ledger.left)
                results = lookups.confirmed(self._ledger, names, bins, table, self._rows)
                if results is not None:
                    self.lookups[names] = results
                    del self._views[follower]


def _single(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(np.float32)
