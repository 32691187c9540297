"""The paper's scores the plain way. The benchmark times these, and the tests hold our scores to them."""

import json
import subprocess
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sdmetrics.reports import QualityReport
from sdmetrics.single_table import LogisticDetection
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier

SYNTHCITY = Path(__file__).resolve().parents[1] / ".peers" / "synthcity"
_SDTYPES = {"i": "numerical", "f": "numerical", "M": "datetime"}


def one_hot(*frames: pd.DataFrame) -> list[np.ndarray]:
    """Numbers first, then a column a label."""
    matrix = pd.get_dummies(pd.concat(frames)).to_numpy(float)
    return np.split(matrix, np.cumsum([len(frame) for frame in frames])[:-1])


def metadata(frame: pd.DataFrame) -> dict[str, Any]:
    sdtypes = {name: _SDTYPES.get(dtype.kind, "categorical") for name, dtype in frame.dtypes.items()}
    return {"tables": {"table": {"columns": {name: {"sdtype": each} for name, each in sdtypes.items()}}}}


def quality_report(train: pd.DataFrame, synthetic: pd.DataFrame) -> QualityReport:
    report = QualityReport()
    report.real_correlation_threshold = report.real_association_threshold = 0
    report.generate({"table": train}, {"table": synthetic}, metadata(train), verbose=False)
    return report


def quality(train: pd.DataFrame, synthetic: pd.DataFrame) -> dict[str, float]:
    shape, trend = 100 * (1 - quality_report(train, synthetic).get_properties()["Score"][:2])
    return {"shape_error": shape, "trend_error": trend}


def logistic_detection(train: pd.DataFrame, synthetic: pd.DataFrame) -> dict[str, float]:
    return {"c2st_logistic": LogisticDetection.compute(train.copy(), synthetic.copy(), metadata(train))}


def synthcity(pairs: list[tuple[pd.DataFrame, pd.DataFrame]]) -> list[dict[str, float]]:
    """Each pair's scores and `seconds`, which leaves out the time that synthcity takes to import."""
    with TemporaryDirectory() as folder:
        matrices = [matrix for pair in pairs for matrix in one_hot(*pair)]
        paths = [Path(folder, f"{index}.npy") for index in range(len(matrices))]
        for path, matrix in zip(paths, matrices, strict=True):
            np.save(path, matrix)
        script = Path(__file__).resolve().parent / "peers" / "synthcity_scores.py"
        printed = subprocess.check_output(
            [SYNTHCITY / "bin" / "python", script, *paths], cwd=folder, text=True
        )
    return json.loads(printed.splitlines()[-1])


def grid_auc(synthetic: pd.DataFrame, test: pd.DataFrame, target: str) -> dict[str, float]:
    shuffled = synthetic.iloc[np.random.default_rng(0).permutation(len(synthetic))]
    parts = [shuffled[len(shuffled) // 9 :], shuffled[: len(shuffled) // 9], test]
    inputs = one_hot(*(part.drop(columns=target) for part in parts))
    truths = [part[target] == test[target].max() for part in parts]
    models = [
        XGBClassifier(n_estimators=trees, min_child_weight=weight, max_depth=depth, gamma=gamma).fit(
            inputs[0], truths[0]
        )
        for trees, weight, depth, gamma in product((10, 50, 100), (1, 10), (5, 10, 20), (0, 1))
    ]
    best = max(models, key=lambda model: roc_auc_score(truths[1], model.predict_proba(inputs[1])[:, 1]))
    return {"auc": roc_auc_score(truths[2], best.predict_proba(inputs[2])[:, 1])}


def nearest_distances(asking: pd.DataFrame, searched: pd.DataFrame, train: pd.DataFrame) -> np.ndarray:
    """Every L1 distance, a thousand rows of the matrix at a time."""
    ours, theirs, real = one_hot(asking, searched, train)
    spans = np.ptp(real, axis=0)
    spans[spans == 0] = 1
    chunks = np.array_split(ours / spans, 1 + len(ours) // 1000)
    return np.concatenate([cdist(chunk, theirs / spans, "cityblock").min(axis=1) for chunk in chunks])


def dcr_share(train: pd.DataFrame, synthetic: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    to_train, to_test = (nearest_distances(synthetic, each, train) for each in (train, test))
    return {"dcr_share": np.where(np.isclose(to_train, to_test, 0, 1e-10), 0.5, to_train < to_test).mean()}
