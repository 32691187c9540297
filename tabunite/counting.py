"""Counting codes, as `pandas.factorize` gives them."""

import numpy as np


def count_codes(codes: np.ndarray, size: int = 0) -> np.ndarray:
    """How often each code occurs, for at least `size` of them. An empty cell, -1, is not counted."""
    return np.bincount(np.add(codes, 1, dtype=np.intp), minlength=size + 1)[1:]
