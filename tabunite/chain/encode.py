"""A user's table as arrays, with what it takes to turn generated arrays back into such a table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabunite.bundle import Arrays
from tabunite.columns.base import Values
from tabunite.encoding.base import Encoder
from tabunite.privacy.people import within_cap
from tabunite.privacy.policy import Policy
from tabunite.privacy.statistics import Statistics
from tabunite.rules.evidence import Evidence
from tabunite.schema.keys.one_table import fit_keyed_schema
from tabunite.schema.modelled import training_table
from tabunite.schema.table import Schema
from tabunite.settings import TableSettings


@dataclass(frozen=True)
class Encoded:
    schema: Schema
    encoder: Encoder
    arrays: Arrays
    people: np.ndarray | None
    values: Values  # the real ones


def encode(
    frame: pd.DataFrame, settings: TableSettings, policy: Policy, encoder_class: type[Encoder], seed: int = 0
) -> Encoded:
    return encode_fitted(*fit_keyed_schema(frame, settings, policy), encoder_class, seed)


def encode_fitted(schema: Schema, evidence: Evidence, encoder_class: type[Encoder], seed: int = 0) -> Encoded:
    policy = schema.policy
    table = training_table(schema, evidence, seed)
    people = evidence.statistics.people
    rows = within_cap(people, policy.least_people)
    encoder = encoder_class.fit(table[rows], Statistics(policy, None if people is None else people[rows]))
    return Encoded(schema, encoder, encoder.encode(table), people, evidence.values)
