"""When two cells hold the same personal value, and how often made-up values would by chance."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_PARTS = r"\d+|[^\W\d_]+"
_MOST_PARTS = 8
_NEARBY = 10  # numbers this close are taken to be drawn as often as each other
_SAMPLED_VALUES = 20_000
_SEARCHED_WORDS, _LONGEST_PHRASE, _SHORTEST_KEY = 300_000, 3, 7


def keys_of(labels: np.ndarray) -> np.ndarray:
    """One spelling whatever the case, accents, spaces and punctuation. `Doe, Jo` is `Jo Doe`."""
    text = pc.utf8_lower(
        pc.utf8_normalize(pa.array(pd.Series(labels).astype(str), pa.large_string()), "NFKD")
    )
    for pattern, replacement in (
        ("ß", "ss"),
        (r"^([^,\d]+),([^,\d]+)$", r"\2\1"),
        (r"^(\d+)\.0$", r"\1"),
        (r"[^\pL\pN\pM@]|[\x{300}-\x{36f}]", ""),
        (r"^0+(\d+)$", r"\1"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text.to_numpy(zero_copy_only=False)


def phrases(labels: np.ndarray) -> pd.Series:
    """The keys of the runs of up to three words inside longer texts, indexed by their label's position."""
    texts = pd.Series(labels).astype(str)
    texts = texts[texts.str.contains(" ", regex=False)]
    step = 1 + int(texts.str.count(" ").sum()) // _SEARCHED_WORDS
    words = texts.iloc[::step].str.split().explode().dropna()
    runs = [words]
    for offset in range(1, _LONGEST_PHRASE):
        runs.append(runs[-1] + " " + words.groupby(level=0).shift(-offset))
    found = pd.concat(runs).dropna()
    keys = pd.Series(keys_of(found.to_numpy()), found.index, object)
    return keys[keys.str.len() >= _SHORTEST_KEY]


def chance_matches(real: np.ndarray, made: np.ndarray) -> float:
    """How many of the distinct `made` values would be among the `real` ones if their parts were dealt anew.

    That is next to none for long random ids, and many for short ones, or for `ann.lee7` among values that
    are made of the same names. A value's own parts do not count, so a copy earns no allowance.
    """
    sampled = real[:: 1 + len(real) // _SAMPLED_VALUES]
    ours, theirs = _parts(sampled), _parts(made)
    is_made = pd.Index(keys_of(sampled)).isin(keys_of(made))
    chance = np.ones(len(sampled))
    for place in ours.columns:
        parts = theirs[place] if place in theirs else pd.Series("", theirs.index)
        same = ours[place].map(parts.value_counts()).fillna(0).to_numpy()
        wanted, drawn = _whole_numbers(ours[place]), np.sort(_whole_numbers(parts))
        near = np.searchsorted(drawn, wanted + _NEARBY, "right") - np.searchsorted(drawn, wanted - _NEARBY)
        near = np.where(np.isnan(wanted), 0, (near - same) / (2 * _NEARBY))
        chance *= np.maximum(same - is_made, near).clip(min=0) / len(made)
    return float(np.minimum(chance * len(made), 1).mean() * len(real))


def counter_start(labels: np.ndarray) -> tuple[float, float] | None:
    """If the labels count up, as `7` or `P0007` do: the first number, and the share of numbers in use."""
    parts = pc.extract_regex(pa.array(keys_of(labels), pa.string()), r"^(?P<stem>\D*)(?P<number>\d{1,15})$")
    if len(parts) < 2 or parts.null_count or len(parts.field("stem").unique()) > 1:
        return None
    numbers = parts.field("number").cast(pa.float64()).to_numpy()
    return numbers.min(), len(numbers) / (numbers.max() - numbers.min() + 1)


def _parts(labels: np.ndarray) -> pd.DataFrame:
    """Runs of digits and of letters, a column for each place. The last column takes all that is left."""
    runs = pd.Series(labels).astype(str).str.lower().str.removesuffix(".0").str.findall(_PARTS)
    return pd.DataFrame([[*each[:_MOST_PARTS], "".join(each[_MOST_PARTS:])] for each in runs]).fillna("")


def _whole_numbers(parts: pd.Series) -> np.ndarray:
    text = pa.array(parts, pa.string())
    numbers = pc.if_else(pc.match_substring_regex(text, r"^[0-9]{1,15}$"), text, None)
    return numbers.cast(pa.float64()).to_numpy(zero_copy_only=False)
