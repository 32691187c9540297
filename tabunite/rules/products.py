"""Finding products: `rate = cost / hours`, `total = price * quantity * (1 - discount)`.

The logarithms of a product's factors add up, so a regression on a few rows names them and their powers.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from tabunite.rules.arithmetic import Arithmetic, computed, nearly_holds
from tabunite.rules.evidence import Evidence
from tabunite.rules.formula import Formula
from tabunite.rules.regression import amounts, probes, regress

_WITH_RATES = 60  # the most columns among which factors such as `1 - discount` are tried


@dataclass(frozen=True)
class _Factor:
    """A column, or with a sign `1 + sign * column / whole`, to some power."""

    name: str
    sign: int = 0
    whole: int = 1
    power: int = 1

    def base(self, cells: np.ndarray) -> np.ndarray:
        return 1 + self.sign * cells / self.whole if self.sign else cells

    def text(self, at: int) -> str:
        share = f"{{{at}}}" + (f" / {self.whole}" if self.whole > 1 else "")
        base = f"(1 {'+' if self.sign > 0 else '-'} {share})" if self.sign else share
        return base + (f" ** {abs(self.power)}" if abs(self.power) > 1 else "")


def find_products(evidence: Evidence) -> Iterator[list[Arithmetic]]:
    """For each relation, the ways to write it."""
    # A flag has no logarithm but zero.
    cells = {
        name: each for name, each in amounts(evidence).items() if set(evidence.coded[name][1][:3]) != {0, 1}
    }
    names = list(cells)
    if len(names) < 3:
        return
    factors = [each for name in names for each in _factors(name, cells[name], len(names) <= _WITH_RATES)]
    with np.errstate(all="ignore"):
        logs = np.log(np.abs(np.column_stack([each.base(cells[each.name]) for each in factors])))
    owners, seen = np.array([each.name for each in factors], object), set()
    for target in (each for each in factors if not each.sign and len(evidence.coded[each.name][1]) > 8):
        for rows in probes(logs, factors.index(target)):
            usable = np.flatnonzero(np.isfinite(logs[rows]).all(axis=0) & (owners != target.name))
            chosen, powers = regress(logs[rows][:, usable], logs[rows, factors.index(target)])
            relation = _whole_powers(target, usable[chosen], powers, factors, logs[rows])
            if (key := frozenset(each.name for each in relation)) in seen:
                break
            if len(relation) > 2 and (ways := list(_ways(relation, evidence))):
                seen.add(key)
                yield ways
                break


def _factors(name: str, cells: np.ndarray, with_rates: bool) -> list[_Factor]:
    filled = cells[~np.isnan(cells)]
    low, size, high = np.quantile(filled, [0.02, 0.9, 0.98]) if len(filled) else (0, np.inf, 0)
    whole = 1 if max(size, -low) <= 1 else 100
    signs = [
        sign for sign, least in ((1, low), (-1, -high)) if least >= -whole and size <= whole and with_rates
    ]
    return [_Factor(name), *(_Factor(name, sign, whole) for sign in signs)]


def _whole_powers(
    target: _Factor, chosen: np.ndarray, powers: np.ndarray, factors: list[_Factor], logs: np.ndarray
) -> list[_Factor]:
    """Factors whose product is nearly constant. A regression cannot tell `1 - x` from `1 / (1 + x)`."""
    choices: dict[str, list[tuple[int, int]]] = {}
    for at, power in zip(chosen, powers, strict=True):
        name = factors[at].name
        rates = [each for each, factor in enumerate(factors) if factor.name == name and factor.sign]
        own = [(at, -round(power))] if abs(power) < 3.5 and not factors[at].sign else []
        is_clear = own and abs(power - round(power)) < 0.02 and name not in choices
        choices[name] = own if is_clear else [(at, 0), *own, *choices.get(name, []), *product(rates, (1, -1))]
    if not choices or np.prod([len(each) for each in choices.values()]) > 2_000:
        return []
    tries = np.array(list(product(*choices.values())))
    with np.errstate(invalid="ignore"):
        sums = logs[:, [factors.index(target)]] + (logs[:, tries[..., 0]] * tries[..., 1]).sum(axis=2)
        best = tries[np.nan_to_num(sums.std(axis=0), nan=np.inf).argmin()]
    return [target, *(replace(factors[at], power=int(power)) for at, power in best if power)]


def _ways(relation: list[_Factor], evidence: Evidence) -> Iterator[Arithmetic]:
    numbers = evidence.probe([each.name for each in relation])
    with np.errstate(all="ignore"):
        products = np.prod([each.base(numbers[each.name]) ** each.power for each in relation], axis=0)
    products = products[np.isfinite(products) & (products != 0)]
    for result in (each for each in relation if abs(each.power) == 1 and len(products)):
        others = [replace(each, power=-each.power * result.power) for each in relation if each != result]
        others.sort(key=lambda each: (each.power < 0, abs(each.sign), evidence.names.index(each.name)))
        constant = float(np.median(products)) ** result.power
        scales = {
            (float(f"{constant**way:.{digits}g}"), way): None for digits in (1, 2, 3, 4, 6) for way in (1, -1)
        }
        rules = (_product(result, others, *scale) for scale in scales)
        if way := next((rule for rule in rules if nearly_holds(rule, evidence)), None):
            yield way


def _product(result: _Factor, others: list[_Factor], constant: float, power: int) -> Arithmetic:
    names, powers = [each.name for each in others], [each.power for each in others]
    is_bare = constant == 1 and not any(each.sign for each in (result, *others))
    if is_bare and (set(powers) == {1} or powers == [1, -1]):
        operation = "quotient" if -1 in powers else "product"
        return Formula(names=[*names, result.name], operation=operation, weights=[])
    parts = [(f"{constant:.10g}", power)] if constant != 1 else []
    parts += [(each.text(at), each.power) for at, each in enumerate(others)]
    above = " * ".join(text for text, each in parts if each > 0) or "1"
    text = " / ".join([above, *(text for text, each in parts[::-1] if each < 0)])
    if result.sign:
        text = f"{text} - 1" if result.sign > 0 else f"1 - {text}"
        text = f"{result.whole} * ({text})" if result.whole > 1 else text
    return computed(result.name, text, names)
