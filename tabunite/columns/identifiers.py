"""Recognising identifiers by how their values behave, and by their header."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from tabunite.columns import subjects
from tabunite.columns.check_digits import find_scheme
from tabunite.columns.personal import names_a_person
from tabunite.privacy.policy import SAFE

DOUBT = "may be an id"  # begins the reason of a column that is withheld to be safe
ID_HEADER = (
    r"(?:^| )(?:id|pid|uid|uuid|guid|mrn|ref|serial|(?:user|cust|customer|order|case|row|patient)id)$|^id "
)
SERIAL_HEADER = r"(?:^| )(?:no|nr|nbr|num|number|index|key|reference|code|ticket|invoice|account)$"
_UNIX_TIME = r"(?:9|1[0-8])\d{8}(?:\d{3})*"
_DAY_IN_DIGITS = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-3]\d(?:[0-2]\d[0-5]\d\d*)?)?"
# How many values it takes, by their number of digits, to look like more than a list of codes.
_LEAST_VALUES = {4: 50, 5: 50, 6: 20, 7: 10}
_COMPARED = 2000


def common_share(counts: pd.Series) -> float:
    return float(counts[counts >= SAFE.least_people].sum() / counts.sum())


def identifier_reason(header: str, counts: pd.Series, examples: pd.Series, is_whole: bool) -> str | None:
    """Why a column is an identifier. `examples` are some of its distinct values, as text."""
    rows, distinct = int(counts.sum()), len(counts)
    if re.search(ID_HEADER, header) and (common_share(counts) < 0.5 or distinct > rows / 2):
        return "named like an id, and its values seldom repeat"
    is_numbered = re.search(ID_HEADER, header) or (
        re.search(SERIAL_HEADER, header) and examples.str.len().min() >= 5
    )
    if distinct > 10 and ((is_numbered and names_a_person(header)) or re.search(subjects.SUBJECT_ID, header)):
        return "named like a person's id"
    is_long = distinct >= 5 and len(examples.iloc[-1]) >= 7
    if is_long and not _is_listed(header) and (scheme := find_scheme(examples)):
        return f"its check digits are valid ({scheme})"
    if not is_whole:
        are_codes = (
            examples.str.contains(r"\d|^[A-Z]{5,}$|://").mean() > 0.8 and examples.str.count(" ").mean() < 1.5
        )
        is_rare = distinct > 0.6 * rows and common_share(counts) < 0.25
        return "codes that seldom repeat" if are_codes and is_rare else None
    if distinct < 0.98 * rows or rows < 10 or counts.index.min() < 0 or _is_measured(header):
        return None
    if re.search(SERIAL_HEADER, header):
        return "named like a serial number, and different in every row"
    if (
        distinct == rows
        and int(counts.index.max()) - int(counts.index.min()) < (2 if rows >= 30 else 1) * rows
    ):
        return "numbers the rows"
    lengths = examples.str.len()
    if lengths.min() >= 9 and lengths.nunique() == 1 and not _are_moments(examples):
        return "long numbers of one length, different in every row"
    return None


def identifier_doubt(header: str, counts: pd.Series, examples: pd.Series, is_whole: bool) -> str | None:
    """Why a column that is not plainly an identifier may well be one."""
    if len(counts) < 10 or _is_listed(header) or re.search(subjects.MOMENT, header):
        return None
    is_named = re.search(ID_HEADER, header) and len(counts) >= 50
    is_bare = re.search(subjects.SUBJECT, header) or header == "id"
    is_flat = len(counts) > 10 and counts.max() < 0.25 * counts.sum()
    if is_named or (is_bare and is_flat and examples.str.contains(r"\d").all()):
        return f"{DOUBT}: it is named like one, though its values repeat"
    if _is_measured(header) or _are_moments(examples):
        return None
    sign = _sign_in_numbers(counts) if is_whole else _sign_in_codes(counts, examples)
    return sign and f"{DOUBT}: {sign}"


def is_explained(column: pd.Series, measures: Iterable[pd.Series], labels: Iterable[pd.Series]) -> bool:
    """Whether the values rise or fall with a measurement, or each belongs to a label, such as a town's."""
    rows = np.flatnonzero(column.notna() & ~column.duplicated())
    some = rows[:: max(1, len(rows) // _COMPARED)]
    ranks = column.iloc[some].rank().astype(float)
    for measure in measures if column.dtype.kind != "O" else ():
        other = measure.iloc[some].rank().astype(float)
        if other.nunique() > 1 and abs(ranks.corr(other, min_periods=10)) > max(
            0.6, 4 / other.count() ** 0.5
        ):
            return True
    return any(
        0.9 * len(rows) <= label.iloc[rows].nunique()
        and len(pd.concat([column, label], axis=1).dropna().drop_duplicates()) <= 1.05 * len(rows)
        for label in labels
    )


def _is_listed(header: str) -> bool:
    return bool(re.search(f"{subjects.THING}|{subjects.LISTED_CODE}", header)) and not names_a_person(header)


def _is_measured(header: str) -> bool:
    is_quantity = re.search(subjects.QUANTITY, header) and not re.search(SERIAL_HEADER, header)
    return bool(is_quantity or re.search(subjects.MOMENT, header))


def _are_moments(examples: pd.Series) -> bool:
    if len(examples.iloc[-1]) < 6:
        return False
    is_unix = examples.str.fullmatch(_UNIX_TIME).mean() > 0.97 and examples.str.startswith("1").any()
    return bool(is_unix or examples.str.fullmatch(_DAY_IN_DIGITS).mean() > 0.97)


def _is_heaped(last_digits: np.ndarray) -> bool:
    """Amounts favour endings such as 0, 5 and 9."""
    return bool(np.bincount(last_digits).max() / len(last_digits) > 0.15 + 1.1 / len(last_digits) ** 0.5)


def _sign_in_numbers(counts: pd.Series) -> str | None:
    is_positive = np.asarray(counts.index > 0)
    if np.count_nonzero(~is_positive) > 2 or counts.index.max() >= 2**63:  # 0 or -1 may stand for none
        return None
    counts = counts[is_positive].sort_index()
    values = counts.index.to_numpy(np.int64)
    lowest, lower, middle, upper, highest = np.quantile(
        values, [0.01, 0.25, 0.5, 0.75, 0.99], method="nearest"
    )
    digits = len(str(middle))
    if len(values) < _LEAST_VALUES.get(min(digits, 7), np.inf) or _is_heaped(values % 10):
        return None
    is_one_length = np.mean((values >= 10 ** (digits - 1)) & (values // 10 < 10 ** (digits - 1))) > 0.88
    # Measurements thin out toward their ends: this is 2 for an even spread, and 3.5 for a bell.
    tails = (highest - lowest) / max(upper - lower, 1)
    is_even = is_one_length and tails < 2.7
    gaps = np.diff(values)
    taken = 1 / np.minimum(gaps, np.quantile(gaps, 0.9)).mean()
    repeats = np.minimum(counts.to_numpy(np.int64), 10).mean() - 1
    if taken > 0.9:
        is_years = lowest > 1500 and highest < 2200
        is_flat = counts.quantile(0.25) > 0.1 * counts.quantile(0.75) and _fills_its_ends(counts)
        is_run = is_even and is_flat and lowest > highest - lowest and not is_years
        return "an unbroken run of numbers far from zero" if is_run else None
    if digits <= 5 and taken > 0.05 and counts.mean() > 40:  # as the postcodes of one area are
        return None
    by_chance = -np.log1p(-taken) / taken - 1
    if repeats > 4 * by_chance + 3 / len(values) and (is_even or (digits >= 7 and highest < 6 * int(middle))):
        return "scattered numbers that repeat exactly, far more often than amounts would"
    is_wide = is_even and (digits >= 7 or (digits == 6 and highest - lowest > 500_000))
    return "long numbers that are spread evenly" if is_wide or (digits >= 8 and tails < 3.1) else None


def _fills_its_ends(counts: pd.Series) -> bool:
    tenth = len(counts) // 10
    return bool(min(counts.iloc[:tenth].mean(), counts.iloc[-tenth:].mean()) > 0.4 * counts.mean())


def _sign_in_codes(counts: pd.Series, examples: pd.Series) -> str | None:
    is_code = examples.str.fullmatch(r"[0-9A-Za-z_#/. -]*[0-9][0-9A-Za-z_=/.-]*")
    if (
        is_code.mean() < 0.9
        or examples.str.fullmatch(r"-?\d*\.\d+|\d{1,4}([-/.])\d\d?\1\d{1,4}").mean() > 0.5
    ):
        return None
    codes = examples[is_code]
    numbers = codes.str.replace(r"\D", "", regex=True)
    if _is_heaped(numbers.str[-1].to_numpy(int)) or codes.str.count(r"[A-Za-z]{2} ").mean() > 0.5:
        return None
    digits = int(numbers.str.len().median())
    if codes.str.fullmatch(r"(?:\S*\d[A-Za-z]){2}\S*").mean() > 0.5 and codes.str.len().median() >= 8:
        digits = 7  # a hash
    is_counter = codes.str.fullmatch(r"\D+\d+").all() and codes.str.rstrip("0123456789").nunique() == 1
    is_year_first = codes.str.match(r"(?:19|20)\d\d\D").all() and digits <= 6
    least = (
        _LEAST_VALUES.get(min(digits, 7), np.inf)
        if digits > 4
        else 50
        if is_counter and digits > 2
        else np.inf
    )
    return (
        "many codes of one pattern, each on a few rows"
        if len(counts) >= least and not is_year_first
        else None
    )
