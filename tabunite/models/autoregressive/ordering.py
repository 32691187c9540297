"""The order in which columns are drawn, and which of them are worth searching for each other."""

from collections.abc import Sequence

import numpy as np

from tabunite.encoding.spikes import SpikeEncoder

_MOST_RELATED = 96


def ordered(
    encoder: SpikeEncoder,
    traits: dict[str, np.ndarray],
    given: Sequence[str],
    grouped: Sequence[str],
    sources: dict[str, list[str]],
) -> list[str]:
    """Given columns, labels, numbers of few values, points, and then the other continuous columns.

    A column of very many labels goes first, where its own shares are all that it needs. Of the continuous
    columns, the next is always the one that those before it tell most about, which keeps relatives together.
    """
    discrete = [
        *given,
        *grouped,
        *encoder.labels,
        *(name for name in encoder.numbers if name not in encoder.curves),
    ]
    order, names = dict.fromkeys(discrete), list(encoder.curves)
    if not names:
        return list(order)
    scores = np.stack([traits[name][0] for name in names]).astype(float)
    covariance = scores @ scores.T / scores.shape[1] + 1e-4 * np.eye(len(names))
    is_placed = np.zeros(len(names), bool)
    basis, unexplained = np.zeros_like(covariance), covariance.diagonal().copy()
    urgent = [
        *(name for name in names if name in order),
        *(each for point in encoder.points for each in point.names),
    ]
    urgency = np.array([urgent.index(name) if name in urgent else len(urgent) for name in names])
    for count in range(len(names)):
        is_waiting = [not all(source in order for source in sources.get(name, ())) for name in names]
        cost = unexplained if count else -(covariance**2).sum(axis=0)
        best = int(np.lexsort((cost, urgency, is_placed | is_waiting))[0])
        basis[count] = (covariance[best] - basis[:count, best] @ basis[:count]) / unexplained[best] ** 0.5
        unexplained = (unexplained - basis[count] ** 2).clip(1e-6)
        is_placed[best], order[names[best]] = True, None
    return list(order)


def related_columns(traits: dict[str, np.ndarray]) -> dict[str, set[str]]:
    """For each column, those that it is most correlated with, which on most tables is all of them."""
    names = list(traits)
    if len(names) <= _MOST_RELATED:
        return {name: set(names) for name in names}
    stacked, starts = np.concatenate(list(traits.values())), np.cumsum([0, *map(len, traits.values())])[:-1]
    strength = np.maximum.reduceat(np.maximum.reduceat(np.abs(stacked @ stacked.T), starts), starts, axis=1)
    nearest = np.argsort(-strength, axis=1, kind="stable")[:, :_MOST_RELATED]
    return {name: {names[at] for at in row} for name, row in zip(names, nearest, strict=True)}
