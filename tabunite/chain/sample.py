"""A fitted model, and finished rows from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from tabunite.bundle import Bundle
from tabunite.encoding.base import Encoder
from tabunite.models.base import Generator
from tabunite.sampling.drawing import draw_batches
from tabunite.schema.table import Schema


@dataclass(frozen=True)
class Fitted:
    schema: Schema
    encoder: Encoder
    generator: Generator

    @classmethod
    def from_bundle(
        cls,
        bundle: Bundle,
        encoder_class: type[Encoder],
        generator_class: type[Generator],
        device: str | None,
    ) -> Self:
        encoder = encoder_class.from_bundle(bundle.part("encoder"))
        generator = generator_class.from_bundle(bundle.part("generator"), encoder, device)
        return cls(Schema.from_bundle(bundle.part("schema")), encoder, generator)

    def to_bundle(self) -> Bundle:
        return Bundle.join(**{name: part.to_bundle() for name, part in vars(self).items()})

    def batches(self, rows: int | None, seed: int, **request: Any) -> Iterator[pd.DataFrame]:
        """By default, as many rows as were fitted. `request` is as for `draw_batches`."""
        return draw_batches(
            self.schema, self.generator, self.schema.rows if rows is None else rows, seed, **request
        )


def whole(batches: Iterator[pd.DataFrame]) -> pd.DataFrame:
    first, *others = batches
    return pd.concat([first, *others], ignore_index=True) if others else first
