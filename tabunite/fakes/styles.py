"""How personal values and prose are written, in figures that say nothing of any one cell."""

from typing import Any

import pandas as pd

FORMATTED_SORTS = ("phone", "account")  # replaced like ids, character by character


def find_style(real: pd.Series) -> dict[str, Any]:
    examples = real.iloc[:: max(1, len(real) // 1000)]
    cases = {"upper": examples.str.isupper().mean(), "lower": examples.str.islower().mean()}
    words = examples.str.count(r"\s+") + 1
    return {
        "case": next((case for case, share in cases.items() if share > 0.8), ""),
        "surname_first": bool(examples.str.contains(",").mean() > 0.5),
        "words": [min(int(each), 200) for each in words.quantile([0.1, 0.9])],
        "full_stop": bool(examples.str.endswith(".").mean() > 0.5),
    }
