"""A column's states at several resolutions: as groups, for choosing marginals, and as features to measure."""

from dataclasses import dataclass

import numpy as np

from tabunite.models.private.bins import Bins


@dataclass(frozen=True, eq=False)
class View:
    """Each state has a place on a line of `size` cells. Labels lie at the middles of cells."""

    places: np.ndarray
    size: int

    @property
    def groups(self) -> np.ndarray:
        return np.unique(self.places.astype(int), return_inverse=True)[1]

    def features(self, level: float) -> np.ndarray:
        """A row for each feature, and a column of length one for each state.

        They are cosines of the place. For labels that is a rotation of the groups' indicators, and for
        numbers it follows a smooth relation more closely than steps do. The constant feature tells only what
        smaller marginals have told already, so it gets `level` times its usual weight and the others gain.
        """
        waves = np.cos(np.pi * np.arange(1, self.size)[:, None] * self.places / self.size)
        waves *= np.sqrt(1 - level / self.size) / np.linalg.norm(waves, axis=0)
        return np.vstack([np.full(len(self.places), np.sqrt(level / self.size)), waves]) if level else waves


def views_of(bins: Bins, sizes: tuple[int, ...]) -> list[View]:
    """One for each of these sizes that is below the number of states, and one that tells all states apart."""
    coarse = [View(_places(bins, size), size) for size in sizes if size < 0.8 * bins.size]
    return [*coarse, View(np.arange(bins.size) + 0.5, bins.size)]


def _places(bins: Bins, size: int) -> np.ndarray:
    masses = bins.masses
    if bins.labels is not None:  # the commonest labels stand alone, and the others together
        return np.minimum(np.argsort(np.argsort(-masses, kind="stable")), size - 1) + 0.5
    is_empty = np.bincount(bins.states, bins.is_empty) > 0
    room, widths = size - is_empty.sum(), np.where(is_empty, 0, masses)
    for _ in range(size):  # a frequent value fills one cell and no more
        widths = np.minimum(widths * room / widths.sum(), 1)
    places = (widths.cumsum() - widths / 2) * room / widths.sum()
    return np.where(is_empty, size - 0.5, places.clip(0.25, room - 0.25 - 0.25 * is_empty.any()))
