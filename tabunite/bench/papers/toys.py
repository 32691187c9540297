"""How true a sample of each toy is to the rule that made the toy."""

import numpy as np
import pandas as pd

from tabunite.datasets.columns import FORMULA_LABELS, FORMULA_NUMBERS
from tabunite.datasets.offline import RING_CENTRES, formula_labels

_RING_HALF_WIDTH = 0.1  # over three standard deviations of the real radius


def on_ring_share(sample: pd.DataFrame) -> float:
    centres = pd.DataFrame(RING_CENTRES, index=["x", "y"]).T.reindex(sample["colour"])
    radius = np.linalg.norm(sample[["x", "y"]].to_numpy(float) - centres.to_numpy(), axis=1)
    return float((np.abs(radius - 1) <= _RING_HALF_WIDTH).mean())


def label_accuracy(sample: pd.DataFrame) -> float:
    """The share of generated labels that equal those recomputed from the generated numbers."""
    agrees = sample[FORMULA_LABELS].to_numpy(float) == formula_labels(sample).to_numpy()
    has_numbers = np.isfinite(sample[FORMULA_NUMBERS].to_numpy(float)).all(axis=1, keepdims=True)
    return float((agrees & has_numbers).mean())
