"""A user's table as arrays, with what it takes to turn generated arrays back into such a table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabunite.bundle import Arrays
from tabunite.encoding.base import Encoder
from tabunite.privacy.policy import Policy
from tabunite.schema.fitting import fit_schema
from tabunite.schema.modelled import training_table
from tabunite.schema.table import Schema
from tabunite.settings import TableSettings


@dataclass(frozen=True)
class Encoded:
    schema: Schema
    encoder: Encoder
    arrays: Arrays
    people: np.ndarray | None


def encode(
    frame: pd.DataFrame, settings: TableSettings, policy: Policy, encoder_class: type[Encoder], seed: int = 0
) -> Encoded:
    schema, evidence = fit_schema(frame, settings, policy)
    table = training_table(schema, evidence.values, seed)
    encoder = encoder_class.fit(table, evidence.statistics)
    return Encoded(schema, encoder, encoder.encode(table), evidence.statistics.people)
