"""Numbers with more digits than a float holds: decimals, and whole numbers past 64 bits."""

import re
from decimal import Decimal, InvalidOperation

import pandas as pd

from tabunite.columns.personal import header_words

_AMOUNT_HEADER = r"\b(?:amount|value|balance|price|total|sum|fee|cost|supply|volume|quantity|wei|gas)s?\b"
_CODE_HEADER = r"(?:id|\b(?:key|hash|token|serial|number|no|nr|code|ref|reference|account|nonce))$"


def are_amounts(name: str, digits: pd.Series) -> bool:
    """Whether long whole numbers measure something. A code, such as a SIM card's, must keep each digit."""
    header = header_words(name)
    if re.search(_CODE_HEADER, header) and not header.endswith("paid"):
        return False
    return bool(re.search(_AMOUNT_HEADER, header)) or digits.dropna().astype(str).str.len().nunique() > 1


def to_decimal(number: object, scale: int) -> Decimal | None:
    """By way of the shortest text, or 0.1 would become 0.100000000000000006. None for a word."""
    try:
        return Decimal(f"{Decimal(str(number)):.{scale}f}")
    except InvalidOperation:
        return None
