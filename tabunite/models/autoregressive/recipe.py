"""The model's sizes. They follow from the effort and the table's size, and from nothing else."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    width: int  # gated units in each layer of a column's network
    inputs: int  # the most features that one column's network reads
    steps: int
    batch: int
    calibration_rows: int
    learning_rate: float = 0.03
    weight_decay: float = 0.02
    sparsity: float = 0.25  # the group lasso on each input, times the root of the number of people
    # Without it a late column leans on exact sums of the earlier ones, which drawn rows meet only roughly.
    input_dropout: float = 0.03
    dropout: float = 0.1
    tolerance: float = 0.03  # held-out loss, in nats, that a column may slip from its best
    imputer_share: float = 0.3  # of `steps`, for the networks that fill empty cells

    @property
    def of_imputer(self) -> "Recipe":
        steps = max(round(self.steps * self.imputer_share), min(self.steps, 100))
        smaller = replace(self, width=max(self.width // 2, 1), inputs=self.inputs * 2 // 3 + 1, steps=steps)
        return replace(smaller, input_dropout=0.0, dropout=0.0, tolerance=0.0)


@dataclass(frozen=True)
class _Effort:
    width: int
    inputs: int
    passes: int
    fewest_steps: int
    most_rows_seen: int


_EFFORTS = {
    "quick": _Effort(16, 48, 12, 150, 400_000),
    "normal": _Effort(32, 64, 32, 200, 1_500_000),
    "high": _Effort(64, 96, 80, 500, 8_000_000),
    "paper": _Effort(96, 128, 200, 1_000, 40_000_000),
}


def recipe_for(effort: str, rows: int) -> Recipe:
    level = _EFFORTS[effort]
    batch = 128 if rows < 3_000 else 256 if rows < 12_000 else 512
    steps = max(min(level.passes * rows, level.most_rows_seen) // batch, level.fewest_steps)
    size = 0.75 if rows < 8_000 else 1
    calibration_rows = min(max(2 * rows, 4_096), 32_768)
    return Recipe(int(level.width * size), int(level.inputs * size), steps, batch, calibration_rows)
