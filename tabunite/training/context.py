"""What a generator is told about its training rows besides their cells."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from tabunite.privacy.policy import PAPER, Policy

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True, eq=False)
class Context:
    policy: Policy = PAPER
    given: tuple[str, ...] = ()  # modelled columns that the caller supplies for each row, also when sampling
    people: "np.ndarray | None" = None  # a number for each row, from 0 up; None: each row is another person
    held_out: "np.ndarray | None" = None  # a mask of whole people's rows, on which no weight may be trained

    def of_rows(self, rows: "np.ndarray") -> Self:
        people, held_out = (each if each is None else each[rows] for each in (self.people, self.held_out))
        return replace(self, people=people, held_out=held_out)
