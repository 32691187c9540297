"""What a report knows of one trial. It is plain JSON, so that it can be part of a cache key."""

from typing import Any, NotRequired, TypedDict

Measurements = dict[
    str, float | None
]  # None: the trial failed; no key: the suite does not ask for that score


class Result(TypedDict):
    dataset: str  # the parent, for a subset or another split
    train_rows: int | None
    model: str
    is_control: bool
    effort: str
    policy: str
    settings: dict[str, Any]
    seed: int
    sampler_steps: int | None
    values: Measurements
    device: NotRequired[str | None]
    training_steps: NotRequired[int | None]
    evaluations: NotRequired[float | None]
    sample_file: NotRequired[str | None]  # its name among the step's files


GROUND_TRUTH = "ground_truth"  # the name of the real rings among the step's files
