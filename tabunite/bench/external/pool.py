"""Rows that an external generator wrote, handed out as if a model were drawing them."""

from dataclasses import dataclass, field

import numpy as np

from tabunite.errors import TabUniteError
from tabunite.models.controls import Real


@dataclass(frozen=True)
class Pool(Real):
    """Stored rows, as in the `real` control, but in their order and none of them twice."""

    handed_out: list[int] = field(default_factory=list)  # how many, at each call

    @property
    def rows_left(self) -> float:
        return len(self.cells) - sum(self.handed_out)

    def _draw(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        unused = self.cells[sum(self.handed_out) :]
        if rows > len(unused):
            raise TabUniteError(
                "too many of the generator's rows copy a real one or break a rule to redraw them all; "
                'policy = "paper" scores its rows as they are'
            )
        self.handed_out.append(rows)
        return unused[:rows]
