"""The state flow's sizes. They follow from the effort and the table's size, and from nothing else."""

from dataclasses import dataclass

_RATE_TIMES_WIDTH = 0.55
_USUAL_STATES = 1_000
_MEMORY_PASSES = 70  # weight decay forgets over this many passes, which holds small tables back hardest


@dataclass(frozen=True)
class Recipe:
    width: int
    blocks: int
    steps: int
    batch: int
    learning_rate: float
    weight_decay: float
    tolerance: float  # held-out loss, in nats a slot, that stopping lets slip from its best
    sampler_steps: int
    noise: float  # how much of the noise a sampler step renews; 0 is the plain flow
    calibration_rows: int  # generated in each round of calibration
    calibrate: bool = True
    frequencies: int = 8
    shampoo: bool = True  # false: AdamW for the matrices too
    given_share: float = 0.25  # of each batch, rows that learn to complete given cells
    guidance: float = 1.05  # on the learned logits, whose effect few solver steps blunt


@dataclass(frozen=True)
class _Effort:
    width: int
    blocks: int
    passes: int
    most_rows_seen: int
    sampler_steps: int
    noise: float
    calibration_share: float


_EFFORTS = {
    "quick": _Effort(96, 2, 50, 2_000_000, 9, 0.3, 0.15),
    "normal": _Effort(128, 3, 125, 7_000_000, 11, 0.3, 0.33),
    "high": _Effort(192, 4, 320, 24_000_000, 24, 0.7, 1.2),
    "paper": _Effort(512, 4, 3_000, 100_000_000, 40, 0.7, 2.0),
}


def recipe_for(effort: str, rows: int, states: int, continuous: int) -> Recipe:
    level = _EFFORTS[effort]
    # Past a thousand states a row costs in proportion to them, so fewer rows are seen, in smaller batches.
    thrift = min(_USUAL_STATES / max(states, 1), 1)
    batch = 256 if rows < 2_000 or thrift < 0.3 else 512 if rows < 8_000 or thrift < 1 else 1_024
    # Continuous slots take longer to learn than states do, and more steps to solve.
    smoothness = min(continuous / 12, 1)
    passes = level.passes * (0.7 + 0.8 * smoothness)
    rows_seen = min(passes * rows, level.most_rows_seen * thrift)
    learning_rate = _RATE_TIMES_WIDTH / level.width
    return Recipe(
        level.width,
        level.blocks,
        steps=max(int(rows_seen) // batch, 3 * level.passes),
        batch=batch,
        learning_rate=learning_rate,
        weight_decay=min(batch / (learning_rate * _MEMORY_PASSES * rows), 2.0),
        tolerance=0.02 * min(rows / 30_000, 1) ** 0.5,  # a row counts for more in a small table
        sampler_steps=round(level.sampler_steps * (1 + 0.7 * smoothness)),
        noise=level.noise,
        calibration_rows=int(level.calibration_share * min(max(rows, 8_000), 100_000 * thrift)),
    )
