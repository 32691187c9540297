"""Profiles: a column of many labels, described by what the other columns are like for each label.

A profile is an embedding that needs no training, so it costs a pass over the cells however many labels
there are. Each entry is a mean over people, drawn towards zero as far as chance could explain it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

_MOST_TRAITS = 16
_FOLDS = 5
_LEAST_SIGNIFICANCE = 4.0  # standard errors


@dataclass(frozen=True)
class Profiles:
    by_label: np.ndarray  # traits by labels
    by_row: np.ndarray  # traits by rows; a taught row's come from other people, or it would see itself


def fit_profiles(
    labels: np.ndarray, size: int, traits: np.ndarray, people: np.ndarray, taught: np.ndarray
) -> Profiles:
    """`traits` holds standardised features of the other columns, one column for each row."""
    # A person counts once for each of their labels.
    units, pairs = pd.factorize(people[taught].astype(np.int64) * size + labels[taught])
    means = _sums(units, len(pairs), traits[:, taught].T) / np.bincount(units)[:, None]
    means -= means.mean(axis=0)
    unit_labels, unit_folds = pairs % size, pairs // size % _FOLDS
    kept, pulls = _telling_traits(unit_labels, size, means)
    sums = _sums(unit_folds * size + unit_labels, _FOLDS * size, np.c_[means[:, kept], np.ones(len(means))])
    by_fold = sums.reshape(_FOLDS, size, -1)
    totals = np.concatenate([by_fold.sum(axis=0) - by_fold, by_fold.sum(axis=0, keepdims=True)])
    tables = (totals[..., :-1] / (totals[..., -1:] + pulls)).astype(np.float32)
    folds = np.full(len(labels), _FOLDS)
    folds[taught] = people[taught] % _FOLDS
    return Profiles(tables[-1].T, tables[folds, labels].T)


def _telling_traits(labels: np.ndarray, size: int, traits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By an analysis of variance: the traits that differ most by label, and their priors in people."""
    counts = np.bincount(labels, minlength=size)
    between_freedom, within_freedom = np.count_nonzero(counts) - 1, len(labels) - np.count_nonzero(counts)
    if between_freedom < 1 or within_freedom < 1:
        return np.zeros(0, int), np.zeros(0)
    explained = (_sums(labels, size, traits) ** 2 / counts.clip(1)[:, None]).sum(axis=0)
    within = ((traits**2).sum(axis=0) - explained).clip(1e-6) / within_freedom
    excess = explained / between_freedom / within - 1
    is_real = excess > _LEAST_SIGNIFICANCE * (2 / between_freedom + 2 / within_freedom) ** 0.5
    kept = np.argsort(-excess, kind="stable")[: min(is_real.sum(), _MOST_TRAITS)]
    return kept, len(labels) / (between_freedom + 1) / excess[kept]


def _sums(groups: np.ndarray, size: int, rows: np.ndarray) -> np.ndarray:
    members = sparse.csr_matrix((np.ones(len(groups)), (groups, np.arange(len(groups)))), (size, len(groups)))
    return members @ rows


def group_labels(profiles: np.ndarray, shares: np.ndarray, groups: int) -> np.ndarray:
    """A group for each label: the commonest labels have one each, and the others join those like them."""
    alone = np.argsort(-shares, kind="stable")[: groups // 2]
    alone = alone[shares[alone] > 0.25 / groups]
    others = np.setdiff1d(np.arange(len(shares)), alone)
    found = np.zeros(len(shares), np.int64)
    if len(profiles):
        from sklearn.cluster import KMeans  # slow to import, and few tables need it

        clusters = min(groups - len(alone), len(np.unique(profiles[:, others], axis=1).T))
        found[others] = KMeans(clusters, n_init=1, max_iter=10, random_state=0).fit_predict(
            profiles[:, others].T.astype(float)
        )
    found[alone] = groups + np.arange(len(alone))
    return np.unique(found, return_inverse=True)[1]
