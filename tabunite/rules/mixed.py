"""Finding sums of products: `total = price * quantity + postage`."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from tabunite.rules.arithmetic import Arithmetic, computed, nearly_holds
from tabunite.rules.evidence import Evidence
from tabunite.rules.regression import amounts, probes, regress

_SHORTLIST = 8  # columns, of which all products of up to three are tried
_PICKS = 6
_CLOSE = 0.2


def find_mixed(evidence: Evidence) -> Iterator[list[Arithmetic]]:
    cells = amounts(evidence)
    if len(cells) < 3:
        return
    names, matrix = list(cells), np.column_stack(list(cells.values()))
    for target, name in enumerate(names):
        for rows in probes(matrix, target) if len(evidence.coded[name][1]) > 8 else ():
            if rule := _fit(matrix[rows], target, names, evidence):
                yield [rule]
                break


def _fit(block: np.ndarray, target: int, names: list[str], evidence: Evidence) -> Arithmetic | None:
    usable = np.flatnonzero(np.isfinite(block).all(axis=0) & (np.arange(len(names)) != target))
    if len(usable) > _SHORTLIST:
        usable = usable[_shortlist(block[:, usable], block[:, target])]
    groups = [group for size in (1, 2, 3) for group in combinations(usable.tolist(), size)]
    if len(groups) < 3:
        return None
    features = np.column_stack([block[:, group].prod(axis=1) for group in groups])
    chosen, weights = regress(features, block[:, target])
    used = [groups[at] for at in chosen]
    for digits in (1, 2, 3) if len(used) > 1 and max(map(len, used)) > 1 else ():
        rounded = np.array([float(f"{each:.{digits}g}") for each in weights])
        text = _sum_text(used, rounded, block[:, target] - features[:, chosen] @ rounded)
        if nearly_holds(rule := computed(names[target], text, names), evidence):
            return rule
    return None


def _shortlist(cells: np.ndarray, target: np.ndarray) -> list[int]:
    """The columns whose products in pairs explain the target best, by matching pursuit; none if badly."""
    factors = np.column_stack([cells / np.maximum(np.abs(cells).max(axis=0), 1e-30), np.ones(len(cells))])
    spreads = np.sqrt(np.maximum((factors**2).T @ factors**2 - (factors.T @ factors) ** 2 / len(cells), 1e-9))
    basis, left = factors[:, -1:], target - target.mean()
    listed: dict[int, None] = {}
    for _ in range(_PICKS):
        fits = np.abs((factors * left[:, None]).T @ factors) / spreads
        pair = list(map(int, np.unravel_index(fits.argmax(), fits.shape)))
        basis = np.column_stack([basis, factors[:, pair], factors[:, pair].prod(axis=1)])
        left = target - basis @ np.linalg.lstsq(basis, target, rcond=None)[0]
        listed |= dict.fromkeys(at for at in pair if at < cells.shape[1])
    return sorted(list(listed)[:_SHORTLIST]) if left.std() <= _CLOSE * target.std() else []


def _sum_text(groups: list[tuple[int, ...]], weights: np.ndarray, offsets: np.ndarray) -> str:
    text = ""
    for group, weight in sorted(
        zip(groups, weights, strict=True), key=lambda each: (each[1] < 0, -len(each[0]), each[0])
    ):
        factors = [f"{abs(weight):.10g}"] * int(abs(weight) != 1) + [f"{{{at}}}" for at in group]
        text += (" - " if weight < 0 else " + ") + " * ".join(factors)
    middle = float(np.median(offsets))
    constant = round(middle, 2) if abs(middle) > offsets.std() else 0
    text += f" {'-' if constant < 0 else '+'} {abs(constant):.10g}" if constant else ""
    return text.removeprefix(" + ").strip()
