"""Finding weighted sums: `total = net + tax`, `tax = 0.19 * net`, five percentages that add up to 100."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tabunite.columns.datetimes import DAY
from tabunite.rules.arithmetic import SPARE_ROWS, Arithmetic, is_rounded_from
from tabunite.rules.base import number_column
from tabunite.rules.chance import slips
from tabunite.rules.evidence import Evidence
from tabunite.rules.formula import Formula, last_place

_FITTED_ROWS = 5_000
_MOST_SLACK = 0.1  # of the result's standard deviation


def find_sums(evidence: Evidence) -> Iterator[list[Arithmetic]]:
    """For each linear relation, the ways to write it."""
    names = evidence.moderate
    if len(names) < 2:
        return
    rows = evidence.shuffled[:_FITTED_ROWS]
    matrix = np.column_stack([evidence.ordinary[name][rows] for name in names])
    for terms, weights in _linear_relations(matrix, names):
        yield [way for name in terms if (way := _solve_for(name, terms, weights, evidence))]


def _linear_relations(matrix: np.ndarray, names: list[str]) -> Iterator[tuple[list[str], np.ndarray]]:
    """Sets of columns, with weights under which their sum is nearly constant."""
    present = np.isfinite(matrix)
    seen: set[tuple[str, ...]] = set()
    tried: set[tuple[int, ...]] = set()
    # One pass for each pattern of missing cells, over the columns that are filled in nearly all of its rows.
    for anchor in np.argsort(-present.sum(axis=0), kind="stable"):
        rows = present[:, anchor]
        kept = np.flatnonzero(present[rows].mean(axis=0) >= 0.8) if rows.any() else np.array([], int)
        if tuple(kept) in tried or len(tried) >= 8:
            continue
        tried.add(tuple(kept))
        block = matrix[present[:, kept].all(axis=1)][:, kept]
        for fitted in (_without_outliers(block), block) if len(block) > SPARE_ROWS else ():
            for terms, weights in _dependent_columns(fitted):
                if (found := tuple(names[at] for at in kept[terms])) not in seen:
                    seen.add(found)
                    yield list(found), weights


def _dependent_columns(block: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    centred = block - block.mean(axis=0)
    with np.errstate(over="ignore"):
        norms = np.linalg.norm(centred, axis=0)
    basis: list[int] = []
    orthonormal = np.zeros((len(norms), len(block)))
    triangle = np.zeros((len(norms), len(norms)))
    for at in np.flatnonzero((norms > 0) & np.isfinite(norms)):
        size = len(basis)
        if size + SPARE_ROWS > len(block):
            return
        residual, projection = centred[:, at] / norms[at], np.zeros(size)
        for _ in range(2):  # twice, against cancellation
            step = orthonormal[:size] @ residual
            residual, projection = residual - step @ orthonormal[:size], projection + step
        left = float(np.linalg.norm(residual))
        if left < 0.05:
            inverse = np.linalg.inv(triangle[:size, :size])
            noise = max(left, 1e-9) / np.sqrt(len(block) - size) * np.linalg.norm(inverse, axis=1)
            terms = np.array(basis)[np.abs(inverse @ projection) > 6 * noise]
            if 0 < len(terms) <= 30:
                fitted = np.linalg.lstsq(centred[:, terms] / norms[terms], centred[:, at], rcond=None)[0]
                yield np.append(terms, at), np.append(fitted / norms[terms], -1)
        if left > 1e-8:
            orthonormal[size], triangle[:size, size], triangle[size, size] = residual / left, projection, left
            basis.append(int(at))


def _without_outliers(block: np.ndarray) -> np.ndarray:
    """A row with a typo is alone in some direction, so it has the highest leverage and is left out."""
    for _ in range(2):
        centred = block - block.mean(axis=0)
        with np.errstate(all="ignore"):
            scaled = np.nan_to_num(centred / np.linalg.norm(centred, axis=0))
        sizes, directions = np.linalg.eigh(scaled.T @ scaled)
        kept = sizes > 1e-13
        leverage = ((scaled @ directions[:, kept]) ** 2 / sizes[kept]).sum(axis=1)
        block = block[np.sort(np.argsort(leverage, kind="stable")[: len(block) - 2 * slips(len(block))])]
    return block


def _solve_for(result: str, terms: list[str], weights: np.ndarray, evidence: Evidence) -> Formula | None:
    """The formula for `result` with the roundest weights that reproduce it."""
    at = terms.index(result)
    others, fitted = [each for each in terms if each != result], np.delete(-weights / weights[at], at)
    numbers, column = evidence.probe(terms), number_column(evidence.columns, result)
    tries = {
        tuple(
            float(f"{each:.{digits}g}") if abs(abs(each) / DAY - 1) > 1e-3 else float(np.sign(each) * DAY)
            for each in fitted
        ): None
        for digits in (1, 2, 3, 4, 6, 12)
    }
    for is_rounded in (False, True):
        for rounded in tries:
            formula = Formula(names=[*others, result], operation="sum", weights=list(rounded))
            slack = _most_slack(formula, evidence) if is_rounded else 0.0
            offsets = np.sort(numbers[result] - formula.compute(numbers, evidence.columns))
            spared = min(slips(len(offsets)), len(offsets) // 3)
            ends = offsets[[spared, -1 - spared]] if len(offsets) else np.array([np.nan])
            for constant in (0.0, *(round(float(ends.mean()), decimals) for decimals in (0, 2, 9))):
                if is_rounded_from(ends, np.array(constant), column, slack).all():
                    formula = replace(formula, constant=constant, rescales=formula.is_of_shares)
                    return with_slack(formula, evidence)
    return None


def _most_slack(formula: Formula, evidence: Evidence) -> float:
    """Half of each term's last place, unless that is so coarse that any close relation would pass."""
    places = [last_place(number_column(evidence.columns, name).precision.decimals) for name in formula.names]
    most = float(np.abs(formula.weights) @ places[:-1]) / 2
    is_plain = len(formula.weights) == 1 or set(np.abs(formula.weights)) == {1}
    whole = formula.constant if formula.is_of_shares else 0
    spread = max(float(np.nanstd(evidence.sample.ordinary[formula.names[-1]])), whole / 2)
    return most if is_plain and most <= _MOST_SLACK * spread * len(formula.weights) ** 0.5 else 0.0


def with_slack(formula: Formula, evidence: Evidence) -> Formula:
    """With as much slack as rounded terms give the real rows, in whole last places of the result."""
    rows, column = (evidence.values, evidence.columns), number_column(evidence.columns, formula.names[-1])
    tested, most = formula.tested(*rows), _most_slack(formula, evidence)
    if not most or formula.broken(*rows).sum() <= slips(tested.sum()):
        return formula
    within = tested & ~replace(formula, slack=most).broken(*rows)
    off = np.abs(evidence.values[column.name] - formula.compute(*rows))[within].max(initial=0)
    place = last_place(column.precision.decimals) or most
    return replace(formula, slack=round(float(np.ceil(off / place - 0.5001)) * place, 12))
