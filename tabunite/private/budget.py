"""How much of the budget a step takes: what it needs for a table of this size, within limits."""

from dataclasses import dataclass

import numpy as np

from tabunite.privacy.ledger import Ledger, Reader


@dataclass(frozen=True)
class Budget:
    ledger: Ledger
    rows: float  # the noisy count

    def share(self, queries: int, resolution: float, most: float, least: float = 0.001) -> float:
        """Enough for noise of the rows over `resolution`, and at `most` this part of what is left."""
        needed = (self.ledger.deviation(1, queries) * resolution / self.rows) ** 2
        return min(max(needed, least), most * self.ledger.left)

    def histograms(
        self, purpose: str, queries: dict[str, tuple[Reader, int]], *limits: float
    ) -> tuple[dict[str, np.ndarray], float]:
        """The counts, and the deviation of their noise. `limits` are those of `share`."""
        share = self.share(len(queries), *limits)
        return self.ledger.histograms(purpose, share, queries), self.ledger.deviation(share, len(queries))
