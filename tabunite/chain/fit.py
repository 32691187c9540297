"""A model of single rows, from a fitted schema to its self-check."""

from dataclasses import dataclass, replace

import numpy as np

from tabunite.chain.check import rows_to_check, self_check
from tabunite.chain.encode import encode_fitted
from tabunite.chain.sample import Fitted
from tabunite.chain.train import choose_held_out, train
from tabunite.metrics.gate import Check
from tabunite.models.registry import get_model
from tabunite.rules.evidence import Evidence
from tabunite.sampling.copies import CopyGuard
from tabunite.sampling.drawing import RowDrawer
from tabunite.schema.table import Schema
from tabunite.training.context import Context
from tabunite.training.options import TrainingLog, TrainOptions


@dataclass(frozen=True)
class Findings:
    """What a fit has to tell beside its model."""

    log: TrainingLog | None = None
    held_out: np.ndarray | None = None  # which of the fitted rows the model was not trained on
    check: Check | None = None
    copy_rate: float | None = None


def fit_rows(
    schema: Schema,
    evidence: Evidence,
    guard: CopyGuard | None,
    model: str,
    options: TrainOptions,
    for_report: bool = False,
) -> tuple[Fitted, Findings]:
    spec, seed, policy = get_model(model), options.seed, schema.policy
    encoded, sort = encode_fitted(schema, evidence, spec.encoder_class(), seed), spec.generator_class()
    held_out = choose_held_out(sort, policy, encoded.people, schema.rows, seed, for_report)
    options = replace(options, context=Context(policy, people=encoded.people, held_out=held_out))
    generator, log = train(sort, encoded.encoder, encoded.arrays, options)
    check, copy_rate = None, None
    if guard is not None and held_out is not None:
        drawn = RowDrawer(schema, generator, np.random.default_rng(seed)).take(rows_to_check(schema), {})
        check = self_check(schema, encoded.values, encoded.people, held_out, drawn, seed)
        copy_rate = float(guard.copied(drawn).mean())
    return Fitted(schema, encoded.encoder, generator), Findings(log, held_out, check, copy_rate)
