"""Regular expressions over whole columns."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def matches(words: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(words, pattern).to_numpy(zero_copy_only=False)
