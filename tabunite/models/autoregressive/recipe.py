"""The model's sizes. They follow from the effort and the table's size, and from nothing else."""

from bisect import bisect
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    width: int  # gated units in each layer of a column's network
    inputs: int  # the most features that one column's network reads
    steps: int
    batch: int
    calibration_rows: int
    # Noise on the features in training. Without it a late column leans on exact sums of the earlier ones,
    # which drawn rows meet only roughly.
    jitter: float
    lead: float  # nats by which a column may fit taught rows better than held-out ones
    members: int = 1  # networks for each column, whose chance errors partly cancel
    learning_rate: float = 0.022
    weight_decay: float = 0.1
    sparsity: float = 0.22  # the group lasso on each input, times the root of the number of people
    tolerance: float = 0.02  # held-out loss, in nats, that a column may slip from its best
    imputer_share: float = 0.6  # of `steps`, for the networks that fill empty cells; 0 trains none

    @property
    def of_imputer(self) -> "Recipe":
        steps = max(round(self.steps * self.imputer_share), min(self.steps, 200))
        smaller = replace(self, width=max(self.width // 2, 2), steps=steps, members=1)
        return replace(
            smaller, jitter=0.0, tolerance=0.0, weight_decay=0.02, learning_rate=1.5 * self.learning_rate
        )


@dataclass(frozen=True)
class _Effort:
    width: int
    inputs: int
    members: tuple[int, int, int]  # under 4,000 rows, under 8,000, and beyond
    passes: int
    fewest_steps: int
    most_rows_seen: int


_EFFORTS = {
    "quick": _Effort(16, 48, (1, 1, 1), 12, 150, 400_000),
    "normal": _Effort(32, 80, (3, 2, 1), 32, 200, 1_500_000),
    "high": _Effort(48, 96, (6, 4, 3), 48, 300, 8_000_000),
    "paper": _Effort(64, 128, (8, 6, 4), 120, 1_000, 40_000_000),
}
_MOST_COLUMNS_FOR_MEMBERS = 256  # a wider table has fewer, for the memory's sake


def recipe_for(effort: str, rows: int, columns: int) -> Recipe:
    level = _EFFORTS[effort]
    batch = 128 if rows < 3_000 else 256 if rows < 12_000 else 512
    size = 0.5 if rows < 500 else 0.75 if rows < 8_000 else 1 if rows < 24_000 else 1.5
    # A narrow table is cheap, and a detector or a plot sees all of its fine structure.
    narrowness = max(10 / columns, 1)
    passes = int(level.passes * min(narrowness**1.5, 4) * (0.75 if rows < 8_000 else 1))
    members = level.members[bisect((4_000, 8_000), rows)]
    return Recipe(
        int(level.width * size * (min(round(narrowness), 2) if rows >= 4_000 else 1)),
        int(level.inputs * size),
        steps=max(
            min(passes * rows, level.most_rows_seen) // batch,
            level.fewest_steps * (2 if rows < 500 else 3) // 3,
        ),
        batch=batch,
        calibration_rows=min(max(2 * rows, 4_096), 32_768),
        jitter=0.08 * min(2_000 / rows, 1) ** 0.5,
        lead=0.35 * min(20_000 / rows, 1),  # more rows repeat more of a member's labels
        members=max(members * _MOST_COLUMNS_FOR_MEMBERS // max(columns, _MOST_COLUMNS_FOR_MEMBERS), 1),
    )
