"""What a caller asks of a training run, and what the run reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from tabunite.errors import TabUniteError, check_name
from tabunite.training.context import Context

if TYPE_CHECKING:
    from tabunite.training.savepoints import Savepoints

EFFORTS = ("quick", "normal", "high", "paper")


@dataclass(frozen=True)
class TrainOptions:
    effort: str = "normal"
    seed: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)  # overrides of the model's recipe
    max_seconds: float | None = None
    device: str | None = None  # None: a GPU if there is one
    progress: bool = False
    savepoints: "Savepoints | None" = None
    context: Context = field(default_factory=Context)

    def __post_init__(self) -> None:
        check_name("effort", self.effort, EFFORTS)
        if self.max_seconds is not None and not self.max_seconds > 0:
            raise TabUniteError(f"max_seconds must be above zero, not {self.max_seconds}")


@dataclass(frozen=True)
class TrainingLog:
    steps: int = 0
    device: str = "cpu"
    precision: str = "float32"
    curve: list[tuple[int, float]] = field(default_factory=list)  # (step, loss)

    def then(self, later: Self) -> Self:
        """This phase and a later one as one run."""
        moved = [(self.steps + step, loss) for step, loss in later.curve]
        return replace(later, steps=self.steps + later.steps, curve=[*self.curve, *moved])
