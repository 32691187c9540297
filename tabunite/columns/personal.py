"""Recognising columns that point at a person, by their values and by their header."""

import re
import unicodedata

import numpy as np
import pandas as pd

from tabunite.columns.given_names import GIVEN_NAMES

_WORD = r"[^\W\d_][^\W\d_]*(?:['\u2019.-][^\W\d_]*)*"
_NAME_SHAPE = rf"{_WORD}(?:,? [(\"]?{_WORD}[)\"]?){{1,7}}"
_STREET = "street|st|avenue|ave|road|rd|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|pl|terrace|close"
# What a value alone gives away: the pattern, and the share of a column's values that must match it.
_BY_VALUE = {
    "email": (r".*[^@\s]@[^@\s]+\.\w{2,}>?", 0.2),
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
        rf"(?is)\d+\w?,? \w.* (?:{_STREET})\b.*|\w.*(?:stra(?:ß|ss)e|str\.|weg|gasse|platz) \d+.*",
        0.5,
    ),
}
_BY_HEADER = {
    "email": r"e ?mail|mail",
    "phone": r"(?:tele|cell|mobile )?phone|mobile?|tel|fax|telefon\w*|msisdn|contact (?:number|no)",
    "account": r"ssn|social security|iban|passport|(?:card|licen[cs]e) (?:number|no|plate)|credit card",
    "address": r"address|addr|street|adresse|anschrift|direccion",
    "username": r"user ?name|login|handle|nick ?name|screen name|password",
    "first name": r"(?:first|given|middle|fore|f) ?name|vorname|prenom",
    "last name": r"(?:last|family|maiden|sur|l) ?name|nachname|apellidos?|cognome",
}
_ROLES = (
    "customer|client|patient|employee|person|contact|owner|member|student|teacher|doctor|physician|nurse|manager"
    "|agent|author|driver|passenger|guest|user|buyer|seller|recipient|sender|applicant|candidate|holder|cardholder"
    "|spouse|parent|mother|father|child|guardian|kin|rep|salesperson|assignee|supervisor|staff|tenant|donor|player"
    "|host|reviewer|beneficiary|payee|kunde|who|by|assigned to"
)
_NAME_HEADER = (
    rf"(?:(?:full|legal|display|real|billing|shipping) |.*\b(?:{_ROLES}|cust|emp) ?(?:s |full )?)?"
    rf"(?:name|names|fullname|nom|nombre|nome|naam)(?: of (?:the )?(?:{_ROLES}))?"
)


def header_words(name: object) -> str:
    """A header as lower-case words: `CustomerID` and `customer_id` are both `customer id`."""
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", str(name)) if not unicodedata.combining(c))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", unaccented)
    return " ".join(re.findall(r"[^\W\d_]+", spaced.lower()))


def names_a_person(header: str) -> bool:
    return bool(re.search(rf"\b(?:{_ROLES}|cust|emp|account|acct|subject|participant|respondent)", header))


def recognise(header: str, values: pd.Series, distinct_share: float) -> str | None:
    """The sort of personal value that `values`, some of a column's distinct ones as text, are."""
    for sort, (pattern, share) in _BY_VALUE.items():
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
    for sort, pattern in _BY_HEADER.items():
        ending = "" if sort in ("email", "phone", "account") else r"(?: line)?$"
        if re.search(rf"\b(?:{pattern})\b{ending}", header) and fits.get(sort, not has_digits):
            return sort
    return None if has_digits else _recognise_names(header, values, distinct_share)


def _recognise_names(header: str, values: pd.Series, distinct_share: float) -> str | None:
    are_full_names = values.str.fullmatch(_NAME_SHAPE).mean() > 0.7
    are_capitalised = values.str.match(r"[^a-z]\S* (?:\S+ )*[^a-z]").mean() > 0.7
    sort = "name" if are_full_names else "first name"
    if re.fullmatch(_NAME_HEADER, header):
        return sort
    is_role = re.search(rf"\b(?:{_ROLES})$", header)
    if is_role and are_full_names and are_capitalised and len(values) > 5:
        return sort
    is_place = re.search(
        r"\b(?:city|town|county|state|country|station|place|location|region|brand|product)\b", header
    )
    if is_place:
        return None
    if are_full_names and are_capitalised and distinct_share > 0.7 and values.str.count(" ").mean() < 2.5:
        return sort
    given = values.str.lower().str.replace(r"^(?:.*, )?(?:(?:dr|mr|mrs|ms|miss|prof)\.? )?", "", regex=True)
    is_known = given.str.split(" ").str[0].isin(GIVEN_NAMES)
    return sort if is_known.mean() >= 0.25 and is_known.sum() >= (3 if are_full_names else 5) else None


def holds_personal(texts: pd.Series) -> np.ndarray:
    """Which texts hold a name, an e-mail address, or a phone or account number, even among other words."""
    codes, distinct = pd.factorize(texts)
    cells = pd.Series(distinct, dtype=object).astype(str)
    patterns = [r"[^@\s]@[^@\s]+\.\w{2,}", _BY_VALUE["phone"][0], _BY_VALUE["account"][0]]
    found = cells.str.contains("|".join([*patterns, r"\b(?:Dr|Mr|Mrs|Ms|Miss|Prof|Herr|Frau)\.? [A-Z]"]))
    leading = cells.str.findall(r"\b([A-Z]\w+)(?= [A-Z]\w)")
    named = [any(word.lower() in GIVEN_NAMES for word in words) for words in leading]
    return np.append(found.to_numpy(bool) | np.array(named, bool), False)[codes]
