"""Rules across a key that every real row keeps, and how often synthetic rows break them.

They are looked for here, apart from any generator, so that another tool's output is judged alike.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import combinations, product

import numpy as np

from tabunite.metrics.related.database import Database, Side
from tabunite.metrics.related.summaries import Groups, readable
from tabunite.metrics.results import NotScorableError, Scores
from tabunite.metrics.tables import MISSING, AlignedColumn
from tabunite.schema.keys.families import Link

_LEAST_BROKEN = 15  # rows that break a rule once the keys are shuffled; with fewer it may hold by chance
_HALF_A_CENT = 0.00501
_MOST_FACTORS = 12  # of a child's numbers, the first so many are tried in products
_GLANCE = 500  # rows that rule most candidates out

Rule = Callable[[Side], np.ndarray]  # which rows break it
Fold = tuple[str, tuple[AlignedColumn, ...]]  # count, sum, min or max, of the product of these columns


def score_rules(database: Database, scores: Scores, rng: np.random.Generator) -> None:
    real, shuffled, found = database.train, database.train.shuffled(rng), {}
    for link in real.families.parents:
        for text, broken in (*_of_a_child(database, link), *_of_all_children(database, link)):
            if not broken(real).any() and broken(shuffled).sum() >= _LEAST_BROKEN:
                rows = broken(database.synthetic)
                found[text] = {"rows": int(rows.sum()), "share": float(rows.sum() / max(len(rows), 1))}
    if not found:
        raise NotScorableError("no rule across tables was found in the real rows")
    scores.metrics["broken_rules"] = max(each["share"] for each in found.values())
    scores.details["broken_rules"] = found


def _of_a_child(database: Database, link: Link) -> Iterator[tuple[str, Rule]]:
    """A child's cell equals its parent's, or its date lies on one side of the parent's."""
    child, parent = link[0], link[1].table

    def compare(
        breaks: Callable, ours: AlignedColumn, theirs: AlignedColumn, side: Side, most: int | None = None
    ) -> np.ndarray:
        parents = side.families.parents[link]
        index = np.flatnonzero(parents[:most] >= 0)
        return breaks(side.rows[child][ours][index], side.rows[parent][theirs][parents[index]])

    pairs = product(database.columns(child), database.columns(parent))
    for ours, theirs in (*pairs, *zip(database.repeated, database.repeated, strict=True)):
        tests: dict[str, Callable] = {}
        if ours.labels is not None and theirs.labels is not None:
            tests["="] = partial(_other_label, ours.labels, theirs.labels)
        elif ours.kind == theirs.kind:
            tests = {"=": _differ} | ({">=": np.less, "<=": np.greater} if ours.kind == "datetime" else {})
        for sign, breaks in tests.items():
            rule = partial(compare, breaks, ours, theirs)
            if not rule(database.train, _GLANCE).any():
                yield f"{child}.{ours.name} {sign} {parent}.{theirs.name}", rule


def _of_all_children(database: Database, link: Link) -> Iterator[tuple[str, Rule]]:
    """A parent's number or date is the count, the sum, the least or the greatest of its children's."""
    child, parent = link[0], link[1].table
    known = [column for column in database.columns(child) if column.numeric]
    numbers = [column for column in known if column.kind != "datetime"]
    folds: list[Fold] = [("count", ())]
    folds += [("sum", (each,)) for each in numbers]
    folds += [("sum", pair) for pair in combinations(numbers[:_MOST_FACTORS], 2)]
    folds += [(how, (each,)) for how in ("min", "max") for each in known]

    def folded(fold: Fold, side: Side) -> np.ndarray:
        how, factors = fold
        groups = Groups(side.families.parents[link], side.size(parent))
        if how == "count":
            return groups.count
        values = np.prod([readable(side.rows[child][each]) for each in factors], axis=0)
        if how == "sum":
            return np.where(groups.count > 0, groups.total(values), np.nan)
        return groups.extreme(np.fmin if how == "min" else np.fmax, values)

    def broken(total: AlignedColumn, fold: Fold, side: Side) -> np.ndarray:
        return _differ(side.rows[parent][total], folded(fold, side))

    in_real = cache(lambda fold: folded(fold, database.train))
    for fold, total in product(folds, database.columns(parent)):
        if total.numeric and not _differ(database.train.rows[parent][total], in_real(fold)).any():
            terms = " * ".join(f"{child}.{each.name}" for each in fold[1]) or child
            yield f"{parent}.{total.name} = {fold[0]}({terms})", partial(broken, total, fold)


def _differ(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """An empty cell breaks no rule."""
    return np.abs(readable(ours) - readable(theirs)) > _HALF_A_CENT


def _other_label(
    our_labels: np.ndarray, their_labels: np.ndarray, ours: np.ndarray, theirs: np.ndarray
) -> np.ndarray:
    return (our_labels[ours] != their_labels[theirs]) & (ours != MISSING) & (theirs != MISSING)
