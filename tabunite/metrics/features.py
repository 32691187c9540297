"""Feature matrices for the classifiers that detect and predict."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tabunite.metrics.tables import AlignedColumn, Rows, finite, label_counts

ONE_HOT_LABELS = 100
_FLOAT32_SAFE = 1e30


@dataclass(frozen=True)
class Features:
    matrices: list[sparse.csr_matrix]  # one a table
    owners: np.ndarray  # the name of the column behind each feature


def build_features(
    columns: list[AlignedColumn], parts: list[Rows], *, number_labels_as_numbers: bool
) -> Features:
    """Numbers, with the first table's mean in empty cells, and one-hot labels.

    Every row stores exactly one entry a column, which makes trees several times faster than on a dense
    matrix. The commonest labels get a feature each; the others share one that holds their position.
    """
    shapes = [(len(rows), len(columns)) for rows in parts]
    entries = [np.empty(shape, np.float32) for shape in shapes]
    positions = [np.empty(shape, np.int32) for shape in shapes]
    owners: list[str] = []
    for index, column in enumerate(columns):
        numbers = column.label_numbers if number_labels_as_numbers else None
        if column.numeric or numbers is not None:
            values = [rows[column] if numbers is None else numbers[rows[column]] for rows in parts]
            known = finite(values[0])
            mean, middle = (known.mean(), np.median(known)) if len(known) else (0.0, 0.0)
            for entry, position, each in zip(entries, positions, values, strict=True):
                # Centred first, so that 32 bits keep the seconds of a date.
                centred = np.where(np.isfinite(each), each, mean) - middle
                entry[:, index], position[:, index] = centred.clip(-_FLOAT32_SAFE, _FLOAT32_SAFE), len(owners)
            owners.append(column.name)
            continue
        slots, width = common_label_slots(
            np.sum([label_counts(column, rows) for rows in parts], axis=0), ONE_HOT_LABELS
        )
        weights = np.where(slots < width, 1, (1 + np.arange(len(slots))) / len(slots))
        for entry, position, rows in zip(entries, positions, parts, strict=True):
            entry[:, index], position[:, index] = weights[rows[column]], len(owners) + slots[rows[column]]
        owners += [column.name] * (width + (width == ONE_HOT_LABELS))
    matrices = [
        sparse.csr_matrix(
            (entry.ravel(), position.ravel(), np.arange(len(entry) + 1) * len(columns)),
            (len(entry), len(owners)),
        )
        for entry, position in zip(entries, positions, strict=True)
    ]
    return Features(matrices, np.array(owners))


def common_label_slots(counts: np.ndarray, limit: int) -> tuple[np.ndarray, int]:
    """Number the `limit` commonest labels from 0, in their own order; all others get the next number."""
    common = np.sort(np.argsort(-counts, kind="stable")[: min(limit, np.count_nonzero(counts))])
    slots = np.full(len(counts), len(common))
    slots[common] = np.arange(len(common))
    return slots, len(common)
