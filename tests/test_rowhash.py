from itertools import product

import numpy as np

from tabunite.rowhash import hash_rows


def test_equal_numbers_hash_alike_whatever_their_bits():
    spellings = [np.array([0.0, 3.0, np.nan]), np.array([-0.0, 3.0, -np.nan], np.float32)]
    assert np.array_equal(*(hash_rows([each]) for each in spellings))
    assert np.array_equal(hash_rows([np.array([0, 3], np.int8)]), hash_rows(spellings[:1])[:2])


def test_rows_of_small_numbers_never_share_a_hash():
    rows = np.array(list(product([np.nan, -2, -1, 0, 0.5, 1, 2, 4], repeat=6)))
    assert len(np.unique(hash_rows(list(rows.T)))) == len(rows)
