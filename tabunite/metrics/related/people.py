"""What related tables give away about whole people."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from tabunite.metrics.privacy.attacks import score_membership
from tabunite.metrics.privacy.copying import score_near_copies
from tabunite.metrics.privacy.exposure import score_exposure
from tabunite.metrics.related.database import Database, Side
from tabunite.metrics.related.summaries import portraits
from tabunite.metrics.results import Gated, NotScorableError, Scores
from tabunite.metrics.tables import Rows, Tables
from tabunite.rowhash import hash_rows

_RARE_CHANCE = 1e-3  # that any two families share as much, if their rows were drawn apart
_SOME, _MOST, _ALL = 0.25, 0.5, 1 - 1e-9  # shares of a real family
_BEYOND_DOUBT = 1.5  # times the most that two real families share
_MOST_PAIRS = 5_000_000  # of families that share a row; past it, the commonest rows are not compared


def score_person_membership(database: Database, scores: Scores, rng: np.random.Generator) -> None:
    """The attacks on one table, made on one row a person: their columns and their rows' aggregates."""
    database.require_holdout()
    tables, own = _portraits(database), Scores(notes=scores.notes)
    score_membership(tables, own, rng)
    score_exposure(tables, own, rng)
    for name in ("membership_auc", "exposure_auc"):
        scores.add_gated(f"person_{name}", *own.gated(name))


def score_near_families(database: Database, scores: Scores, rng: np.random.Generator) -> None:
    own = Scores()
    score_near_copies(_portraits(database), own, rng)
    scores.add_gated("near_family_share", *own.gated("near_copy_share"))


def _portraits(database: Database) -> Tables:
    person = database.train.families.person
    if len(database.train.families.whose) < 2 or person is None:
        raise NotScorableError("no other table has rows of the people")
    if not (database.train.size(person) and database.synthetic.size(person)):
        raise NotScorableError("there are no people")
    sides = [database.train, database.synthetic, *filter(None, [database.holdout])]
    features = [portraits(database, side) for side in sides]
    columns = [column for column, values in features[0].items() if np.isfinite(values).any()]
    real, made, *fresh = (Rows({column.name: cells for column, cells in each.items()}) for each in features)
    return Tables(columns, real, made, fresh[0] if fresh else None)


def score_copied_families(database: Database, scores: Scores, rng: np.random.Generator) -> None:
    """Synthetic families whose rows are mostly one real family's, and too unusual to agree by chance.

    A family is a person, or a row of another top table, with all the rows under it. Keys play no part.
    """
    graph, found = database.graph, {}
    for top, keys in graph.tables.items():
        is_top = graph.children(top) and not (keys.lookup or graph.owner(top))
        if (is_top or top == database.train.families.person) and database.train.size(top):
            found[top] = _copied_families(database, top)
    if not found:
        raise NotScorableError("no table owns another's rows")
    scores.add_worst("copied_families", found)
    scores.details["copied_families"] = {top: int(each.value) for top, each in found.items()}


def _copied_families(database: Database, top: str) -> Gated:
    real = _RealFamilies.of(_family_rows(database, database.train, top), database.train.size(top))
    count = database.synthetic.size(top)
    made = real.overlaps(_family_rows(database, database.synthetic, top), count)
    # Where real families resemble one another, as twins and tariffs do, honest ones will resemble them.
    natural = real.overlaps(None, real.size)
    if database.holdout and top == database.train.families.person:
        fresh = real.overlaps(_family_rows(database, database.holdout, top), database.holdout.size(top))
        natural = {share: np.r_[nats, fresh[share]] for share, nats in natural.items()}
    least, found = math.log(real.size * max(count, real.size) / _RARE_CHANCE), []
    for lesser, share in ((_SOME, _MOST), (_MOST, _ALL)):
        ideal, weight = np.mean(natural[share] >= least) * count, 2 * count / len(natural[share])
        found.append(
            Gated(int(np.sum(made[share] >= least)), ideal, math.sqrt((ideal + weight / 2) * (1 + weight)))
        )
        if certain := int(np.sum(made[share] >= max(least, _BEYOND_DOUBT * natural[lesser].max()))):
            found.append(Gated(certain, 0, 0))
    return max(found, key=Gated.excess)


def _family_rows(database: Database, side: Side, top: str) -> pd.DataFrame:
    """Each family's distinct rows, as hashes."""
    is_person = top == database.train.families.person
    parts = [pd.DataFrame({"family": np.empty(0, int), "table": 0, "row": np.empty(0, np.uint64)})]
    for number, (table, whose) in enumerate(
        (database.whose(side) if is_person else side.families.owned_by(top)).items()
    ):
        if columns := database.columns(table):
            rows = hash_rows([np.full(len(whose), number), *(side.rows[table][each] for each in columns)])
            parts.append(pd.DataFrame({"family": whose, "table": number, "row": rows})[whose >= 0])
    return pd.concat(parts).drop_duplicates()


@dataclass(frozen=True)
class _RealFamilies:
    rows: pd.Index  # the distinct ones
    held: sparse.csr_matrix  # families x rows
    holders: np.ndarray
    lone: np.ndarray  # the surprise of meeting each row, if just one family holds it

    @classmethod
    def of(cls, rows: pd.DataFrame, size: int) -> "_RealFamilies":
        codes, distinct = pd.factorize(rows["row"])
        holders, tables = np.bincount(codes), np.zeros(len(distinct), int)
        tables[codes] = rows["table"]
        once, twice = (np.bincount(tables, holders == each) for each in (1, 2))
        # Good-Turing: the fewer rows have a twin, the less often chance meets a given lone one.
        lone = np.log(size * np.maximum(once / (2 * (twice + 1)), 1))[tables]
        held = sparse.csr_matrix((np.ones(len(codes)), (rows["family"], codes)), (size, len(distinct)))
        return cls(pd.Index(distinct), held, holders, lone)

    @property
    def size(self) -> int:
        return self.held.shape[0]

    def overlaps(self, rows: pd.DataFrame | None, count: int) -> dict[float, np.ndarray]:
        """For each asking family, the most surprise that it has in common with one real family, in nats.

        It is given for each least share of that family. Without `rows`, each real family asks the others.
        """
        asking, holders = self.held, self.holders - 1
        if rows is not None:
            codes, holders = self.rows.get_indexer(pd.Index(rows["row"])), self.holders
            met = (rows["family"].to_numpy()[codes >= 0], codes[codes >= 0])
            asking = sparse.csr_matrix((np.ones(len(met[0])), met), (count, len(self.rows)))
        surprise = np.where(holders > 1, np.log(self.size / holders.clip(min=1)), self.lone)
        sizes, rows_of_size = np.unique(self.holders, return_counts=True)
        affordable = sizes[np.cumsum(rows_of_size * sizes**2 * (sizes > 1)) <= _MOST_PAIRS]
        surprise *= self.holders <= affordable.max(initial=1)
        shared = (asking @ sparse.diags(surprise) @ self.held.T).tocoo()
        is_other, whole = (shared.row != shared.col) | (rows is not None), self.held @ surprise
        most = {share: np.zeros(count) for share in (_SOME, _MOST, _ALL)}
        for share, nats in most.items():
            counts = is_other & (shared.data >= share * whole[shared.col])
            np.maximum.at(nats, shared.row[counts], shared.data[counts])
        return most
