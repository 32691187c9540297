"""Recognising columns that point at a person, by their values and by their header."""

import re

import numpy as np
import pandas as pd

from tabunite.personal import headers
from tabunite.personal.mentions import is_plain_label, mask, mentions_somebody
from tabunite.personal.names import NameEvidence
from tabunite.personal.words import LETTER, fold

_STREET = "street|st|avenue|ave|road|rd|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|pl|terrace|close"
# What a value alone gives away: the pattern, and the share of a column's values that must match it.
BY_VALUE = {
    "email": (r"(?:.*<)?[^@\s]+@[^@\s]+\.\w{2,}>?(?:[,;].*)?", 0.2),
    "phone": (
        r"\+\d[\d ()./-]{7,}|(?:1[-. ])?(?:\(\d{2,5}\) ?|\d{3}[-. ])\d{3,4}[-. ]\d{4}(?: ?x\d+)?"
        r"|0\d{2,4}[ /]\d[\d ]{5,9}",
        0.6,
    ),
    "account": (
        r"\d{3}-\d{2}-\d{4}|(?:\d{4}[ -]){3}\d{4}|[A-Z]{2}\d{2}(?: ?[A-Z\d]{4}){3,7}(?: ?[A-Z\d]{1,3})?",
        0.8,
    ),
    "name": (r"(?:Dr|Mr|Mrs|Ms|Miss|Prof|Herr|Frau)\.? [^\d]+", 0.5),
    "ip": (r"(?:\d{1,3}\.){3}\d{1,3}", 0.8),
    "address": (
        rf"(?is)\d+\w?,? \w.* (?:{_STREET})\b.*|\w.*(?:stra(?:ß|ss)e|str\.|weg|gasse|platz) \d+.*"
        r"|(?:\d+\w?,? )?(?:rue|avenue|chemin|calle|avenida|rua|via|viale|ul\.|ulica) \D+(?:\d.*)?"
        r"|.*\b(?:ул|вул|пер|просп)\. .*\d.*|.*[路街道巷].{0,3}\d+[号號].*|.*\d丁目.*|.*\w[로길] \d+.*",
        0.5,
    ),
}
_MOST_NAMES_EXAMINED = 200


def header_words(name: object) -> str:
    """A header as lower-case words: `CustomerID` and `customer_id` are both `customer id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", str(name))
    return " ".join(re.findall(f"{LETTER}+", fold(spaced)))


def names_a_person(header: str) -> bool:
    return bool(
        headers.role_in(header)
        or re.search(r"\b(?:cust|emp|user|patient|account|acct|subject|respondent)", header)
    )


def recognise(header: str, values: pd.Series, distinct_share: float) -> str | None:
    """The sort of personal value that `values`, some of a column's distinct ones as text, are."""
    sort = _recognise(header, values, distinct_share)
    return None if sort and distinct_share < 0.2 and _is_mixed(values) else sort


def _is_mixed(values: pd.Series) -> bool:
    """Whether plain labels stand among the personal values, and masks would hide all of those."""
    if len(values) > _MOST_NAMES_EXAMINED:
        return False
    rest = [text for text, masked in zip(values, mask(values), strict=True) if text == masked]
    return max(2, len(values) / 5) <= len(rest) < len(values) and all(map(is_plain_label, rest))


def _recognise(header: str, values: pd.Series, distinct_share: float) -> str | None:
    for sort, (pattern, share) in BY_VALUE.items():
        if values.str.fullmatch(pattern).mean() >= share:
            return sort
    has_digits = values.str.contains(r"\d").mean() > 0.5
    is_long_number = (values.str.count(r"\d") >= 6).mean() > 0.5 and not values.str.fullmatch(
        r"-?\d+\.\d+"
    ).all()
    fits = {
        "email": values.str.contains("@").any(),
        "phone": is_long_number,
        "account": is_long_number or (has_digits and distinct_share > 0.5 and "plate" in header),
        "address": values.str.contains(r"[^\W\d]").mean() > 0.5 and (has_digits or len(values) > 20),
        "username": len(values) > 5 and not values.str.fullmatch(r"[-\d.]+").all(),
    }
    for sort in headers.sorts_named(header):
        if fits.get(sort, not has_digits):
            return sort
    if not has_digits:
        return _recognise_names(header, values, distinct_share)
    unnumbered = values.head(_MOST_NAMES_EXAMINED).str.replace(r"\W+\d+\)?$|^\d+\W+", "", regex=True)
    evidence = NameEvidence(unnumbered.tolist())  # staff are often listed with their numbers
    return evidence.sort() if evidence.have_common_names else None


def _recognise_names(header: str, values: pd.Series, distinct_share: float) -> str | None:
    evidence = NameEvidence(values.iloc[:: 1 + len(values) // _MOST_NAMES_EXAMINED].tolist())
    if headers.is_place_or_thing(header) and not headers.is_name(header):
        return evidence.sort() if evidence.have_common_names else None
    if evidence.are_joined_codes and not (headers.is_name(header) or headers.is_role(header)):
        return None
    if sort := evidence.sort():
        return sort
    is_staff = headers.is_role(header) and evidence.are_capitalised and len(values) > 2
    if is_staff and not evidence.are_full and (sort := evidence.single_sort(needed=0.45)):
        return sort
    # Names that no list has: the header speaks for them, or that each row has another.
    if headers.is_name(header):
        is_likely = evidence.shaped > 0.3
    elif headers.is_role(header):
        is_likely = is_staff and evidence.are_full
    else:
        is_likely = (
            evidence.are_capitalised
            and evidence.are_full
            and (distinct_share > 0.7 or evidence.are_strange())
        )
    if not is_likely or evidence.are_things():
        return None
    return "name" if evidence.are_full else "first name"


def holds_personal(texts: pd.Series) -> np.ndarray:
    """Which texts hold a name, an e-mail address, or a phone or account number, even among other words."""
    codes, distinct = pd.factorize(texts)
    return np.array([*(mentions_somebody(str(each)) for each in distinct), False])[codes]
