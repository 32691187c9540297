import math

import pandas as pd

from tabunite.datasets.columns import FORMULA_LABELS, FORMULAS
from tabunite.datasets.loading import load_split


def equation_8(x):
    c1 = x[0] * x[1]
    c2 = x[2] ** 2 + x[3] ** 2 + x[4] ** 2 + x[5] ** 2 - 4
    c3 = -10 * math.sin(2 * x[6]) + 2 * abs(x[7]) + x[8] - math.exp(-x[9])
    values = [c1, c2, c3, *((c1, c1, c2) if x[9] < 0 else (c2, c3, c3))]
    return [min(int((math.tanh(value) + 1) * 5), 9) for value in values]


def test_the_toys_labels_are_equation_8_in_ten_bins():
    train, test = load_split("formulas")
    assert (len(train), len(test), list(train)) == (9000, 1000, list(FORMULAS))
    assert test[FORMULA_LABELS].to_numpy().tolist() == [equation_8(row) for row in test.to_numpy()]
    assert (pd.concat([train, test])[FORMULA_LABELS].nunique() == 10).all()
