"""Forward selection: the few features that explain the most, as far as the evidence goes."""

import numpy as np

_MOST_SCREENED = 256


def select(
    features: np.ndarray, targets: np.ndarray, people: float, most: int, threshold: float, noise: float = 0.0
) -> list[int]:
    """Rows of `features`, each chosen for what it adds to a linear fit of the rows of `targets`.

    Both are centred. A feature must raise chi-square by `threshold`, as if there were `people` independent
    rows. With `noise`, a share of each feature's variance, one that repeats a chosen feature still adds some.
    """
    left = np.einsum("ij,ij->i", targets, targets, dtype=float)
    targets, left = targets[left > 1e-12], left[left > 1e-12]
    if not len(features) or not len(targets):
        return []
    products = (features @ targets.T).astype(float)
    sizes = np.einsum("ij,ij->i", features, features) + 1e-12
    screened = np.argsort(-(products**2 / left).sum(axis=1) / sizes, kind="stable")[:_MOST_SCREENED]
    features, products = features[screened], products[screened]
    gram = (features @ features.T).astype(float)
    gram[np.diag_indices_from(gram)] *= 1 + noise
    sizes, least_left = gram.diagonal().copy(), left * 1e-7
    # Each further target adds one to chi-square by chance, and widens its spread.
    needed = len(targets) - 1 + threshold * (1 + 0.7 * (len(targets) - 1) ** 0.5)
    basis, chosen = np.zeros((most, len(gram))), []
    for count in range(min(most, len(gram))):
        is_new = sizes > 1e-5 * gram.diagonal() + 1e-12
        gains = (products**2 @ (1 / left)) / (sizes + 1e-12) * is_new
        best = int(gains.argmax())
        if gains[best] * max(people - count, 0) <= needed:
            break
        basis[count] = (gram[best] - basis[:count, best] @ basis[:count]) / sizes[best] ** 0.5
        explained = products[best] / sizes[best] ** 0.5
        products -= np.outer(basis[count], explained)
        left, sizes = np.maximum(left - explained**2, least_left), (sizes - basis[count] ** 2).clip(0)
        chosen.append(int(screened[best]))
    return chosen


def centred(rows: np.ndarray) -> np.ndarray:
    return rows - rows.mean(axis=1, keepdims=True)
