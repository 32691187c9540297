"""Print synthcity's naive alpha-precision and beta-recall as JSON. Runs in the peer's own environment.

Usage: synthcity_scores.py REAL.npy SYNTHETIC.npy [REAL.npy SYNTHETIC.npy]...
"""

import json
import sys
import time

import numpy as np
import pandas as pd
from synthcity.metrics.eval_statistical import AlphaPrecision
from synthcity.plugins.core.dataloader import GenericDataLoader


def naive_scores(real_path: str, synthetic_path: str) -> dict[str, float]:
    loaders = [GenericDataLoader(pd.DataFrame(np.load(path))) for path in (real_path, synthetic_path)]
    start = time.perf_counter()
    metric = AlphaPrecision()
    # The naive half of `evaluate`, whose other half trains a network that no published table uses.
    real, synthetic = metric._normalize_covariates(*loaders)
    *_, alpha, beta, _ = metric.metrics(real.to_numpy(), synthetic.to_numpy())
    return {"alpha_precision": alpha, "beta_recall": beta, "seconds": time.perf_counter() - start}


if __name__ == "__main__":
    print(json.dumps([naive_scores(*pair) for pair in zip(sys.argv[1::2], sys.argv[2::2], strict=True)]))
