"""The ledger holds the real rows under `--epsilon`, and gives nothing of them away without noise.

Callers describe what to count with *readers*: functions that give one result for each cell that they are
handed, which must depend on that cell alone. So one person moves each answer by a known amount, which sets
the noise. Costs add up as approximate zero-concentrated differential privacy, and none may pass the budget.
`tests/private/test_guarantee.py` checks every such amount on tables that differ in one person.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.privacy import noise
from tabunite.rowhash import hash_rows

Reader = Callable[..., Any]

_THRESHOLD_SHARE = 0.3  # of delta. The rest pays for the conversion from rho to epsilon
_VOTE = 1_000  # the length of the vector of one person's votes, which are whole numbers
_FEATURE = 256  # the same for a feature


@dataclass(frozen=True, eq=False)
class Candidate:
    """Columns of states, and for each some ways to group them. Each choice of ways gives one marginal."""

    columns: tuple[str, ...]
    groupings: tuple[tuple[np.ndarray, ...], ...]  # by column and way, the group of each state

    @property
    def indicators(self) -> list[np.ndarray]:
        """For each column, a row for each group of each way, which marks its states."""
        return [np.vstack([each == np.arange(each.max() + 1)[:, None] for each in x]) for x in self.groupings]

    def totals(self, cells: np.ndarray) -> np.ndarray:
        """For each marginal, the sum of its cells, which are laid out by the `indicators`."""
        for axis, ways in enumerate(self.groupings):
            cells = np.add.reduceat(cells, np.cumsum([0, *(each.max() + 1 for each in ways[:-1])]), axis)
        return cells


class Ledger:
    def __init__(
        self, cells: Mapping[str, pa.Array], epsilon: float, delta: float, person: str | None
    ) -> None:
        """`cells` are text. A row that names no `person` could be anybody's, and is left out."""
        self.threshold_delta = _THRESHOLD_SHARE * delta
        self.rho = noise.rho_for(epsilon, delta - self.threshold_delta)
        self.spent: dict[str, float] = defaultdict(float)  # shares of rho, by purpose
        self.cap = 0 if person else 1  # the most rows that one person has; 0 until they are capped
        self._delta_spent = 0.0
        self._exact: dict[Candidate, np.ndarray] = {}
        self._states: dict[str, tuple[np.ndarray, int]] = {}
        # Each column as its distinct cells, and the place of each row's cell among them.
        self._columns: dict[str, tuple[Any, np.ndarray]] = {}
        for name, column in cells.items():
            coded = pc.dictionary_encode(pc.utf8_trim_whitespace(column.fill_null("")))
            self._columns[name] = coded.dictionary, coded.indices.to_numpy()
        self._person = person
        if person:
            self._keep(self._read(person, lambda names: pc.not_equal(names, "")))

    @property
    def left(self) -> float:
        return 1 - sum(self.spent.values())

    def deviation(self, share: float, queries: int = 1) -> float:
        """Of the noise on a count, when so many histograms split this share of the budget."""
        return max(self.cap, 1) * math.sqrt(queries / (2 * share * self.rho))

    def _release(self, purpose: str, mechanism: noise.Mechanism, exact: Any) -> Any:
        self.spent[purpose] += mechanism.rho / self.rho
        self._delta_spent += mechanism.delta
        if self.left < 0 or self._delta_spent > self.threshold_delta:
            raise RuntimeError("the privacy budget is spent")
        return noise.release(mechanism, exact)

    def _noisy(self, purpose: str, share: float, exact: np.ndarray, sensitivity: float) -> np.ndarray:
        if not sensitivity:
            raise RuntimeError("each person's rows must be capped first")
        mechanism = noise.gaussian(sensitivity, share * self.rho)
        return np.reshape(self._release(purpose, mechanism, exact.ravel().tolist()), exact.shape).astype(
            float
        )

    def _read(self, name: str, reader: Reader) -> np.ndarray:
        distinct, places = self._columns[name]
        return np.asarray(reader(distinct))[places]

    def _keep(self, rows: np.ndarray) -> None:
        self._columns = {name: (distinct, places[rows]) for name, (distinct, places) in self._columns.items()}

    def people_by_rows(self, purpose: str, share: float, sizes: Sequence[int]) -> np.ndarray:
        """How many people have up to each of these rising numbers of rows. The last takes all the others."""
        rows = np.bincount(self._columns[str(self._person)][1])
        classes = np.searchsorted(sizes[:-1], rows[rows > 0])
        return self._noisy(purpose, share, np.bincount(classes, minlength=len(sizes)), 1)

    def cap_rows(self, cap: int) -> None:
        """Keep so many of each person's rows. Which ones depends on nobody else's."""
        names, people = self._columns[str(self._person)]
        own = pd.util.hash_array(names.to_numpy(zero_copy_only=False))[people] >> np.uint64(11)
        turns = pd.Series(people).groupby(people).cumcount().to_numpy(float)
        lots = pd.Series(hash_rows([own.astype(float), turns]))
        self._keep((lots.groupby(people).rank(method="first") <= cap).to_numpy())
        self.cap = cap

    def derive(self, name: str, reader: Reader, *sources: str) -> None:
        """A new column, which stays in here. A reader of several columns is handed each row's cells."""
        if len(sources) == 1:
            distinct, places = self._columns[sources[0]]
            self._columns[name] = reader(distinct), places
        else:
            cells = reader(*(self._read(each, np.asarray) for each in sources))
            self._columns[name] = cells, np.arange(len(cells))

    def count(self, purpose: str, share: float) -> float:
        rows = len(next(iter(self._columns.values()))[1])
        return float(self._noisy(purpose, share, np.array([rows]), self.cap)[0])

    def histograms(
        self, purpose: str, share: float, queries: Mapping[str, tuple[Reader, int]]
    ) -> dict[str, np.ndarray]:
        """For each column, the rows in each of so many classes. A cell of any other class counts nowhere."""
        if not queries:
            return {}
        exact = []
        for name, (reader, size) in queries.items():
            classes = self._read(name, reader)
            exact.append(np.bincount(classes[(classes >= 0) & (classes < size)], minlength=size))
        noisy = self._noisy(purpose, share, np.concatenate(exact), self.cap * math.sqrt(len(exact)))
        return dict(zip(queries, np.split(noisy, np.cumsum([len(each) for each in exact])[:-1]), strict=True))

    def frequent(
        self, purpose: str, share: float, delta_share: float, readers: Mapping[str, Reader], floor: int = 0
    ) -> dict[str, dict[str, float]]:
        """For each column, the keys that many people hold, as text and with their votes, the most first.

        A person with k keys in all gives each a vote of 1 / sqrt(k), and an empty key gets none. So when few
        cells have a key, their votes weigh more. `floor` votes are taken off each key, to spare time.
        """
        if not readers:
            return {}
        held: list[tuple[np.ndarray, np.ndarray, Any]] = []
        for name, reader in readers.items():
            distinct, places = self._columns[name]
            codes, keys = pd.factorize(np.asarray(reader(distinct)))
            rows = np.flatnonzero(codes[places] >= 0)
            voters, codes = rows, codes[places[rows]]
            if self._person:
                people = self._columns[self._person][1][rows].astype(np.int64)
                voters, codes = np.divmod(np.unique(people * (len(keys) + 1) + codes), len(keys) + 1)
            held.append((voters.astype(np.int32), codes.astype(np.int32), keys))
        size = 1 + max(voters.max(initial=0) for voters, _, _ in held)
        keys_held = sum(np.bincount(voters, minlength=size) for voters, _, _ in held)
        votes = np.floor(_VOTE / np.sqrt(np.maximum(keys_held, 1)))
        exact: dict[str, int] = {}
        for at, (voters, codes, keys) in enumerate(held):
            totals = np.bincount(codes, votes[voters], len(keys)) - floor * _VOTE
            exact |= {_packed(at, keys[key]): int(totals[key]) for key in np.flatnonzero(totals > 0)}
        delta = delta_share * self.threshold_delta
        mechanism = noise.gaussian_threshold(_VOTE, self.cap * len(held), share * self.rho, delta)
        found: list[dict[str, float]] = [{} for _ in held]
        for key, total in sorted(
            self._release(purpose, mechanism, exact).items(), key=lambda x: (-x[1], x[0])
        ):
            at, _, text = key.partition(" ")
            found[int(at)][bytes.fromhex(text).decode()] = total / _VOTE + floor
        return dict(zip(readers, found, strict=True))

    def public_labels(self, name: str) -> list[str]:
        """Without noise, and so only for a column whose set of labels the settings declare to be public."""
        return sorted(self._columns[name][0].to_pylist())

    def set_states(self, name: str, source: str, reader: Reader, size: int) -> None:
        """Make a column of `size` states, of which marginals can be taken."""
        self._states[name] = self._read(source, reader).clip(0, size - 1).astype(np.int16), size

    def _sums(self, columns: Sequence[str], features: Sequence[np.ndarray]) -> np.ndarray:
        """The sum over rows of the outer product of their states' features. Floats hold it exactly."""
        states, sizes = zip(*(self._states[name] for name in columns), strict=True)
        joint = states[0].astype(np.intp)
        for each, size in zip(states[1:], sizes[1:], strict=True):
            joint *= size
            joint += each
        counts = np.bincount(joint, minlength=math.prod(sizes)).reshape(sizes).astype(float)
        return reduce(lambda sums, each: np.tensordot(sums, each, (0, 1)), features, counts).astype(np.int64)

    def measure(
        self, purpose: str, share: float, columns: Sequence[str], features: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, float]:
        """That sum with noise, and the noise's deviation. With indicators as features, it is a marginal."""
        whole = [np.rint(each * _FEATURE) for each in features]
        sensitivity = self.cap * math.prod(np.linalg.norm(each, axis=0).max() for each in whole)
        unit = _FEATURE ** len(whole)
        noisy = self._noisy(purpose, share, self._sums(columns, whole), sensitivity)
        return noisy / unit, sensitivity / unit / math.sqrt(2 * share * self.rho)

    def count_cells(self, purpose: str, share: float, columns: Sequence[str], marked: np.ndarray) -> float:
        """The rows in the marked cells of these columns' marginal."""
        counts = self._sums(columns, [np.eye(size) for size in marked.shape])
        return float(self._noisy(purpose, share, counts[marked].sum(keepdims=True), self.cap)[0])

    def worst(
        self,
        purpose: str,
        share: float,
        count: int,
        guesses: Mapping[Candidate, tuple[np.ndarray, np.ndarray]],
    ) -> list[tuple[Candidate, tuple[int, ...]]]:
        """About the `count` candidates that are guessed worst, each with the ways of its worst marginal.

        A guess is the cells of all its marginals, and a handicap for each of those. A marginal's score is the
        sum of its cells' errors less the handicap, which one row moves by at most one.
        """
        scores = []
        for candidate, (cells, handicaps) in guesses.items():
            if candidate not in self._exact:
                self._exact[candidate] = self._sums(candidate.columns, candidate.indicators).astype(np.int32)
            errors = np.abs(self._exact[candidate] - np.rint(cells).astype(np.int64))
            scores.append(candidate.totals(errors) - np.rint(handicaps).astype(np.int64))
        count, candidates, chosen = min(count, len(scores)), list(guesses), []
        among_candidates = noise.top(count, self.cap, 0.6 * share * self.rho)
        among_ways = noise.top(1, self.cap, 0.4 * share * self.rho / count)
        for at in self._release(purpose, among_candidates, [int(each.max()) for each in scores]):
            way = self._release(purpose, among_ways, scores[at].ravel().tolist())[0]
            chosen.append((candidates[at], tuple(map(int, np.unravel_index(way, scores[at].shape)))))
        return chosen


def _packed(place: int, key: object) -> str:
    """In hexadecimal, as OpenDP takes C strings, which would end at a NUL."""
    return f"{place} {str(key).encode().hex()}"
