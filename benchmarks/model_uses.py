"""What people do with a model: fit a regression to its rows, fill empty cells, and ask for certain rows."""

import time

import numpy as np
import pandas as pd
from model_tables import Case
from scipy.linalg import qr
from scipy.spatial import KDTree
from scipy.special import expit
from scipy.stats import ks_2samp

from tabunite import Synthesizer

USES = [
    "interval overlap",
    "slope",
    "impute: labels right",
    "impute: RMSE / sd",
    "impute CPU s",
    *(f"where {asked}: {what}" for asked in ("label", "top 10%", "top 1%") for what in ("KS", "CPU s")),
    "misplaced",
    "misplaced fresh rows",
]
_HIDDEN_SHARE = 0.1
_IMPUTED_ROWS = _STEERED_ROWS = 5_000
_FEWEST_WITH_A_LABEL = 100
_FEWEST_TO_COMPARE = 25
_SAMPLES = 3


def measure_uses(case: Case, model: Synthesizer) -> list[str]:
    figures = [*_regression(case, model), *_imputing(case, model), *_steering(case, model)]
    figures += [_misplaced(rows, case.train) for rows in (model.sample(seed=0), case.test)]
    return ["" if np.isnan(figure) else f"{figure:.3f}" for figure in figures]


def _misplaced(rows: pd.DataFrame, real: pd.DataFrame) -> float:
    """Taxis over 100 km/h as the crow flies, or houses over 2 km from every real one of their zip code."""

    def kilometres(latitude: pd.Series, longitude: pd.Series) -> np.ndarray:
        return 111.2 * np.c_[latitude, longitude * np.cos(np.radians(round(latitude.median())))]

    if "pickup_latitude" in real:
        start, end = (
            kilometres(rows[f"{at}_latitude"], rows[f"{at}_longitude"]) for at in ("pickup", "dropoff")
        )
        return (np.hypot(*(end - start).T) > 100 * rows["trip_duration"] / 3600).sum()
    if "zipcode" in real:
        known, asked = (
            np.c_[kilometres(each["lat"], each["long"]), 100 * each["zipcode"].astype(float)]
            for each in (real, rows)
        )
        return (KDTree(known).query(asked)[0] > 2).sum()
    return np.nan


def _numbers(table: pd.DataFrame) -> list[str]:
    return list(table.select_dtypes("number").columns)


def _regression(case: Case, model: Synthesizer) -> list[float]:
    """The overlap of the 95% intervals, and the slope of synthetic t-values on real ones."""
    if case.target is None:
        return [np.nan, np.nan]
    real = case.train
    features = real.drop(columns=case.target).select_dtypes(["number", "object", "bool"])
    usual = pd.get_dummies(features).astype(float)
    usual = usual.loc[:, (usual != 0).sum() >= _FEWEST_WITH_A_LABEL]
    means, deviations = usual.mean(), usual.std()
    # A term that those before it determine, such as the last of a column's labels, is left out.
    unexplained = np.abs(qr(((usual - means) / deviations).to_numpy(), mode="r")[0].diagonal())
    is_new = unexplained > 0.1 * len(real) ** 0.5
    terms, is_binary = usual.columns[is_new], real[case.target].nunique() == 2

    def fit(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        x = pd.get_dummies(table[features.columns]).reindex(columns=terms, fill_value=0).astype(float)
        x = np.c_[(x - means[terms]) / deviations[terms], np.ones(len(x))]
        y = table[case.target]
        y = (
            y == real[case.target].iloc[0]
            if is_binary
            else np.log1p(y)
            if case.target_scale != "plain"
            else y
        )
        return _fit_regression(x, y.to_numpy(float), is_binary)

    (estimates, errors), overlaps, slopes = fit(real), [], []
    for seed in range(_SAMPLES):
        others, other_errors = fit(model.sample(len(real), seed))
        ends = [
            (each - 1.96 * error, each + 1.96 * error)
            for each, error in ((estimates, errors), (others, other_errors))
        ]
        shared = (np.minimum(ends[0][1], ends[1][1]) - np.maximum(ends[0][0], ends[1][0])).clip(0)
        overlaps.append(np.mean(shared / errors + shared / other_errors) / (4 * 1.96))
        slopes.append((others * estimates / errors**2).sum() / ((estimates / errors) ** 2).sum())
    return [float(np.mean(overlaps)), float(np.mean(slopes))]


def _fit_regression(x: np.ndarray, y: np.ndarray, is_logistic: bool) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and their standard errors, by Newton's method, without the intercept."""
    weights = np.zeros(x.shape[1])
    for _ in range(15 if is_logistic else 1):
        fitted = expit(x @ weights) if is_logistic else x @ weights
        curvature = fitted * (1 - fitted) if is_logistic else np.ones(len(y))
        inverse = np.linalg.inv((x.T * curvature) @ x + 1e-3 * np.eye(len(weights)))
        weights += inverse @ x.T @ (y - fitted)
    variance = 1 if is_logistic else np.var(y - x @ weights)
    return weights[:-1], np.sqrt(variance * inverse.diagonal())[:-1]


def _imputing(case: Case, model: Synthesizer) -> list[float]:
    """A tenth of the cells of fresh rows are hidden."""
    whole = case.test.head(_IMPUTED_ROWS)
    is_hidden = whole.notna() & (np.random.default_rng(0).random(whole.shape) < _HIDDEN_SHARE)
    holed, started = whole.mask(is_hidden), time.process_time()
    filled, seconds = model.impute(holed), time.process_time() - started
    numbers, labels = _numbers(whole), list(whole.select_dtypes(object).columns)
    errors = (
        ((filled[numbers] - whole[numbers]) / whole[numbers].std()).where(is_hidden[numbers]).astype(float)
    )
    is_right = (filled[labels] == whole[labels]).to_numpy()[is_hidden[labels].to_numpy(bool)]
    return [is_right.mean() if labels else np.nan, np.sqrt((errors**2).mean()).mean(), seconds]


def _steering(case: Case, model: Synthesizer) -> list[float]:
    """The mean KS distance of the numbers from those of the fresh rows that meet a condition.

    The conditions are the rarest label of the last text column that 2% of rows have, and the top of the last
    number column that has many values.
    """
    fresh, numbers = case.test, _numbers(case.test)
    asked: list[tuple[dict, pd.Series] | None] = [None]
    for label in list(fresh.select_dtypes(object))[-1:]:
        shares = fresh[label].value_counts(normalize=True)
        rare = shares.index[shares >= 0.02][-1]
        asked = [({label: rare}, fresh[label] == rare)]
    number = [name for name in numbers if fresh[name].nunique() > 200][-1]
    for low in fresh[number].quantile([0.9, 0.99]):
        asked.append(({number: (low, None)}, fresh[number] >= low))
    figures = []
    for question in asked:
        if question is None or question[1].sum() < _FEWEST_TO_COMPARE:
            figures += [np.nan, np.nan]
            continue
        started = time.process_time()
        rows, wanted = model.sample(_STEERED_ROWS, 0, question[0]), fresh[question[1]]
        seconds = time.process_time() - started
        distances = [
            ks_2samp(rows[name].dropna(), wanted[name].dropna(), method="asymp").statistic for name in numbers
        ]
        figures += [float(np.mean(distances)), seconds]
    return figures
