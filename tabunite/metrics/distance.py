"""The distance between rows: range-scaled numbers plus one-hot labels, without building the one-hots."""

from dataclasses import dataclass

import numpy as np

from tabunite.metrics.tables import AlignedColumn, Rows, finite

MISMATCH = 2.0  # two different labels differ in two one-hot cells
_FAR = 1e6  # ranges; keeps a wild synthetic value from overflowing


@dataclass(frozen=True)
class Points:
    numbers: np.ndarray  # rows x numeric columns; real values lie in [0, 1]
    codes: np.ndarray  # rows x label columns

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: np.ndarray | slice) -> "Points":
        return Points(self.numbers[index], self.codes[index])

    def costs(self, other: "Points", power: int) -> np.ndarray:
        """Row by row: the L1 distance when `power` is 1, the squared L2 distance when it is 2."""
        gaps = np.abs(self.numbers - other.numbers)
        return (gaps**power).sum(axis=1) + MISMATCH * (self.codes != other.codes).sum(axis=1)


class MetricSpace:
    """Places rows on the real table's scales. An empty number sits at the mean and differs by a label."""

    def __init__(self, columns: list[AlignedColumn], real: Rows) -> None:
        self.columns = columns
        self.numeric = [column for column in columns if column.numeric]
        self.labelled = [column for column in columns if not column.numeric]
        self.gapped = [column for column in self.numeric if not np.isfinite(real[column]).all()]
        self.scales = [_scale(finite(real[column])) for column in self.numeric]

    def place(self, rows: Rows, index: np.ndarray | slice = slice(None)) -> Points:
        count = len(rows[self.columns[0]][index])
        numbers = np.empty((count, len(self.numeric)))
        for position, (column, (low, span, mean)) in enumerate(zip(self.numeric, self.scales, strict=True)):
            values = rows[column][index]
            numbers[:, position] = (np.where(np.isfinite(values), values, mean) - low) / span
        labels = [rows[column][index] for column in self.labelled]
        labels += [np.isfinite(rows[column][index]).view(np.int8) for column in self.gapped]
        codes = np.column_stack(labels) if labels else np.empty((count, 0), np.int8)
        return Points(numbers.clip(-_FAR, _FAR, out=numbers), codes)


def _scale(values: np.ndarray) -> tuple[float, float, float]:
    return (values.min(), np.ptp(values) or 1.0, values.mean()) if len(values) else (0.0, 1.0, 0.0)
