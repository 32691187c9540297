"""A model of one table whose rows hang together, which offers all that a model of single rows does."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tabunite.bundle import Bundle, revive
from tabunite.chain.sample import Fitted
from tabunite.columns.base import Values
from tabunite.conditions import Where
from tabunite.histories.drawing import HistoryDrawer
from tabunite.histories.history import History
from tabunite.histories.joining import Finisher, Joined, join_tables
from tabunite.models.base import Generator
from tabunite.related.model import RelatedModel
from tabunite.sampling.copies import CopyGuard
from tabunite.sampling.drawing import RowDrawer, avoid_real, batch_counts, condition_groups
from tabunite.sampling.where import UserWhere
from tabunite.schema.table import Schema

_ROWS_FOR_A_RATE = 2_000


@dataclass(frozen=True)
class HistoryModel:
    schema: Schema  # of the whole table
    history: History
    related: RelatedModel
    # A model of single rows imputes, and meets rare conditions. It may not be trained until it is needed.
    single_rows: Callable[[], Fitted]

    @property
    def generator(self) -> Generator:
        return self.single_rows().generator

    def to_bundle(self) -> Bundle:
        rows, more = self.single_rows().to_bundle(), Bundle.join(related=self.related.to_bundle())
        return Bundle(rows.meta | more.meta | {"history": asdict(self.history)}, rows.arrays | more.arrays)

    @classmethod
    def from_bundle(cls, bundle: Bundle, rows: Fitted, device: str | None) -> Self:
        related = RelatedModel.from_bundle(bundle.part("related"), device)
        return cls(rows.schema, revive(History, bundle.meta["history"]), related, lambda: rows)

    def batches(
        self,
        rows: int | None,
        seed: int,
        *,
        where: UserWhere | None = None,
        steps: int | None = None,
        guard: CopyGuard | None = None,
        balance: Any = None,
    ) -> Iterator[pd.DataFrame]:
        """As `Fitted.batches`. No person's rows are spread over two batches."""
        rng, groups = np.random.default_rng(seed), condition_groups(self.schema, where, balance)
        batches = batch_counts(self.schema, self.schema.rows if rows is None else rows, len(groups))

        def single_rows(count: int, conditions: Where) -> Values:
            return RowDrawer(self.schema, self.generator, rng, steps, guard).take(count, conditions)

        drawer = HistoryDrawer(self.schema, self.history, self.related, rng, guard, single_rows)
        finisher = Finisher(seed, schema=self.schema, history=self.history)
        avoid_real(finisher, self.schema, guard)

        def batch(counts: np.ndarray) -> pd.DataFrame:
            parts = [
                drawer.take(int(count), group) for count, group in zip(counts, groups, strict=True) if count
            ]
            return finisher.finish(Joined.concatenate(parts), rng)

        return map(batch, batches)

    def copy_rate(self, guard: CopyGuard, seed: int) -> float:
        """The share of rows that copy a rare real one when nothing is redrawn, as from a saved model."""
        people = max(_ROWS_FOR_A_RATE * self.history.people // self.schema.rows, 1)
        saved = replace(self.related, guard=None)
        return float(
            guard.copied(
                join_tables(saved.sample(seed, rows=people), self.schema, self.history).values
            ).mean()
        )
