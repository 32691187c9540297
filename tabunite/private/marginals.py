"""Choose the marginals that the mixture gets most wrong, measure them, fit it again, and repeat.

The loop is that of AIM (McKenna et al. 2022, arXiv:2201.12677), with several marginals a round.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import combinations

import numpy as np

from tabunite.models.private.bins import Bins
from tabunite.models.private.fitting import Measurement, MixtureFit, outer_mean
from tabunite.models.private.views import View, views_of
from tabunite.privacy.ledger import Candidate, Ledger

_SIZES = (2, 3, 5, 8, 12)
_MOST_PAIRS, _TRIPLES_A_ROUND = 5_000, 120
_LARGEST_IN_A_TRIPLE = 8


@dataclass(frozen=True)
class Recipe:
    components: int = 256
    rounds: int = 8
    marginals: float = 1.0  # scales how many are measured
    choosing: float = 0.1  # the share of the marginals' budget that goes to choosing them
    handicap: float = 0.4  # of a marginal, in deviations of the noise for each of its cells
    level: float = 0.4
    penalty: float = 1.0
    smoothness: float = 0.7
    steps: int = 60  # after each round
    last_steps: int = 300
    rate: float = 0.15
    favour: float = 1.0


def learn(
    ledger: Ledger,
    columns: dict[str, Bins],
    deviations: dict[str, np.ndarray],
    rows: float,
    favoured: Iterable[Sequence[str]],
    recipe: Recipe,
    rng: np.random.Generator,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The weights of the components, and their chances. It spends what is left of the budget.

    `deviations` say how well each state's share is known. The `favoured` pairs are certain to be measured.
    """
    names, bins = list(columns), list(columns.values())
    fit = MixtureFit(bins, recipe.components, recipe.smoothness, rng)
    measurements = [
        Measurement(
            (at,), (_single(np.eye(each.size)),), _single(each.masses), _single(deviations[name] / rows)
        )
        for at, (name, each) in enumerate(columns.items())
    ]
    varying = [at for at, each in enumerate(bins) if each.size > 1]
    views = {at: views_of(bins[at], _SIZES) for at in varying}

    @cache
    def offer(places: tuple[int, ...]) -> tuple[Candidate, list[list[View]], list[np.ndarray], np.ndarray]:
        most = _LARGEST_IN_A_TRIPLE if len(places) == 3 else math.inf
        ways = [[view for view in views[at] if view.size <= most] for at in places]
        candidate = Candidate(
            tuple(names[at] for at in places), tuple(tuple(x.groups for x in each) for each in ways)
        )
        cells = reduce(np.multiply.outer, [np.array([view.size for view in each]) for each in ways])
        return candidate, ways, [_single(each) for each in candidate.indicators], cells

    strength = rows / ledger.deviation(
        ledger.left
    )  # the rows, in deviations of one count with all the budget
    count = max(round(recipe.marginals * len(varying) ** 0.7 * strength**0.25), 1)
    rounds = min(recipe.rounds, count)
    each_round, penalty = math.ceil(count / rounds), recipe.penalty * strength / 10
    share = 0.999999 * ledger.left / rounds
    wanted = [tuple(sorted(map(names.index, pair))) for pair in favoured]
    wanted = [pair for pair in wanted if set(pair) <= set(varying)]
    pairs = list(combinations(varying, 2))
    pairs = [pairs[at] for at in rng.permutation(len(pairs))[:_MOST_PAIRS]]
    for turn in range(rounds if varying else 0):
        linked = [each.columns for each in measurements if len(each.columns) == 2]
        sets = [*((at,) for at in varying), *pairs, *_triples(linked, rng)]
        picks = each_round
        if wanted:
            sets, wanted = wanted[: 2 * each_round], wanted[2 * each_round :]
            picks = len(sets)
        measuring = (1 - recipe.choosing) * share / min(picks, len(sets))
        weights, chances = fit.weights * rows, [np.exp(each) for each in fit.log_chances()]
        guesses, offered = {}, {}
        for places in sets:
            candidate, ways, indicators, cells = offer(places)
            guess = outer_mean(
                weights, [each @ chances[at] for at, each in zip(places, indicators, strict=True)]
            )
            guesses[candidate] = guess, recipe.handicap * ledger.deviation(measuring) * cells
            offered[candidate] = places, ways
        for candidate, chosen in ledger.worst("choosing marginals", recipe.choosing * share, picks, guesses):
            places, ways = offered[candidate]
            level = {1: 0, 2: recipe.level, 3: 1}[len(places)]
            features = [each[at].features(level) for each, at in zip(ways, chosen, strict=True)]
            sums, deviation = ledger.measure("measuring marginals", measuring, candidate.columns, features)
            measurements.append(
                Measurement(
                    places, tuple(map(_single, features)), _single(sums / rows), float(deviation / rows)
                )
            )
        fit.improve(
            measurements, penalty, recipe.last_steps if turn == rounds - 1 else recipe.steps, recipe.rate
        )
    return fit.weights, [np.exp(each) for each in fit.log_chances()]


def _triples(linked: list[tuple[int, ...]], rng: np.random.Generator) -> list[tuple[int, ...]]:
    """Some of those that two measured pairs span."""
    spanned = sorted({tuple(sorted({*a, *b})) for a, b in combinations(linked, 2) if len({*a, *b}) == 3})
    return [spanned[at] for at in rng.permutation(len(spanned))[:_TRIPLES_A_ROUND]]


def _single(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(np.float32)
