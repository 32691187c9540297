"""What stands in the output for a column's rare labels."""

from collections.abc import Collection

_WORDS = ("(other)", "(rare)", "(other or rare)")
SHORTEST = "*"  # for a database's column that is too short for a word
_NUMBERS = ("-1", "0", "99", "127", "999", "9999", "99999", "999999")


def placeholders(labels: Collection[str], kind: str, dtype: str) -> list[str]:
    """Plain ones that a column of this NumPy kind and dtype can hold, the plainest first."""
    if kind in "iuf":
        bits = 8 if "int8" in dtype.lower() else 16 if "int16" in dtype.lower() else 32
        return [each for each in _NUMBERS if -(kind != "u") <= int(each) < 2 ** (bits - 1)]
    if kind != "O":
        return []
    widths = {len(label) if label.isdecimal() else 0 for label in labels}
    as_codes = (
        [digit * width for width in widths for digit in "09"] if len(widths) == 1 and 0 not in widths else []
    )
    return [*as_codes, *_WORDS]


def is_a_placeholder(label: str) -> bool:
    return label in (*_WORDS, SHORTEST, *_NUMBERS) or set(label) in ({"0"}, {"9"})
