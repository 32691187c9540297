"""The check digits of common numbering schemes, for many numbers at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import bdtrc

IBAN = "IBAN"
_EXAMINED = 300
_NONE = 10  # stands for a remainder that no digit checks

# The last digit, from a row of the digits before it for each number.
_Rule = Callable[[np.ndarray], np.ndarray]


def _weighted(weights: Sequence[int], modulus: int, wraps: bool = False) -> _Rule:
    """The digit that brings a weighted sum to a multiple. The weights repeat, from the right."""

    def rule(digits: np.ndarray) -> np.ndarray:
        check = -(digits @ np.resize(weights, digits.shape[1])[::-1]) % modulus
        return check % 10 if wraps else check

    return rule


def _luhn(digits: np.ndarray) -> np.ndarray:
    doubled = 2 * digits[:, ::-2]
    return -((doubled // 10 + doubled % 10).sum(axis=1) + digits[:, -2::-2].sum(axis=1)) % 10


@dataclass(frozen=True)
class Scheme:
    rule: _Rule
    lengths: Sequence[int]
    checks: int = 1  # digits at the end, each of which checks all before it
    has_gaps: bool = False  # some numbers have no check digit, and are never issued
    limits: Mapping[int, str] = field(default_factory=dict)  # what keeps a date inside the number valid

    @property
    def reserved(self) -> int:
        """How many last digits `complete` may change."""
        return self.checks + self.has_gaps

    def passes(self, digits: np.ndarray) -> np.ndarray:
        places = range(-self.checks, 0)
        return np.logical_and.reduce([self.rule(digits[:, :at]) == digits[:, at] for at in places])

    def complete(self, digits: np.ndarray) -> np.ndarray:
        digits = digits.copy()
        if self.has_gaps:
            digits[:, -2] = (digits[:, -2] + (self.rule(digits[:, :-1]) == _NONE)) % 10
            digits[:, -2] += self.rule(digits[:, :-1]) == _NONE  # after 9 has turned into 0
        for at in range(-self.checks, 0):
            digits[:, at] = self.rule(digits[:, :at])
        return digits


_RISING = range(2, 20)
SCHEMES = {
    "Luhn": Scheme(_luhn, range(7, 20)),
    "NPI": Scheme(lambda digits: (_luhn(digits) - 24) % 10, [10]),  # Luhn after the prefix 80840
    "PESEL": Scheme(
        _weighted([3, 1, 9, 7], 10), [11], limits={2: "0", 3: "123456789", 4: "012", 5: "12345678"}
    ),
    "EAN": Scheme(_weighted([3, 1], 10), [8, 12, 13, 14]),  # also UPC and ISBN-13
    "ABA": Scheme(_weighted([7, 3, 1], 10), [9]),
    "NHS": Scheme(_weighted(_RISING, 11), [10], has_gaps=True),  # also ISBN-10
    "BSN": Scheme(_weighted([-each for each in _RISING], 11), [9], has_gaps=True),
    "CPF": Scheme(_weighted(_RISING, 11, wraps=True), [11], checks=2),
    "CNPJ": Scheme(_weighted(range(2, 10), 11, wraps=True), [14], checks=2),
}


def find_scheme(values: pd.Series) -> str:
    """The scheme that nearly all of these distinct texts pass, and not by chance. Empty if there is none."""
    values = values.iloc[:: max(1, len(values) // _EXAMINED)].str.replace(r"[ ./-]", "", regex=True)
    is_iban = values.str.fullmatch(r"[A-Z]{2}[0-9]{2}[0-9A-Z]{10,30}")
    if is_iban.mean() > 0.9:
        ibans = values[is_iban].to_numpy(str)
        checks = iban_checks(ibans.view(np.uint32).reshape(len(ibans), -1))
        return IBAN if _is_proof(checks == values[is_iban].str[2:4].astype(int).to_numpy()) else ""
    numbers = values.str.extract(r"^[^0-9]*([0-9]{6,19})$")[0].dropna()
    if len(numbers) <= 0.8 * len(values):
        return ""
    length = int(numbers.str.len().quantile(0.9, "higher"))
    numbers = numbers[numbers.str.len() <= length].str.zfill(length)  # integers lose their leading zeros
    digits = numbers.to_numpy(str).view(np.uint32).reshape(-1, length).astype(np.int64) - ord("0")
    fitting = (name for name, scheme in SCHEMES.items() if length in scheme.lengths)
    return next((name for name in fitting if _is_proof(SCHEMES[name].passes(digits))), "")


def iban_checks(points: np.ndarray) -> np.ndarray:
    """The two check digits for each row of code points. Spaces and padding are passed over."""
    points = np.column_stack([points[:, 4:], points[:, :2]]).astype(np.int64)
    remainder = np.zeros(len(points), np.int64)
    for column in points.T:
        with_digit, with_letter = remainder * 10 + column - ord("0"), remainder * 100 + column - ord("A") + 10
        remainder = (
            np.select([column >= ord("A"), column >= ord("0")], [with_letter, with_digit], remainder) % 97
        )
    return 98 - remainder * 100 % 97


def _is_proof(passes: np.ndarray) -> bool:
    return bool(passes.mean() >= 0.85 and bdtrc(passes.sum() - 1, len(passes), 0.1) < 2e-5)
