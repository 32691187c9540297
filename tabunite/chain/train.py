"""A generator, trained on an encoder's arrays."""

from dataclasses import replace

import numpy as np

from tabunite.bundle import Arrays
from tabunite.encoding.base import Encoder
from tabunite.errors import TabUniteError
from tabunite.models.base import Generator
from tabunite.privacy.people import within_cap
from tabunite.training.options import TrainingLog, TrainOptions


def train(
    generator_class: type[Generator], encoder: Encoder, arrays: Arrays, options: TrainOptions
) -> tuple[Generator, TrainingLog]:
    context = options.context
    if context.given and not generator_class.uses_context:
        raise TabUniteError("this model cannot be given columns: use the default model")
    rows = np.zeros(len(next(iter(arrays.values()))), bool)
    rows[within_cap(context.people, context.policy.least_people)] = True
    if context.held_out is not None and not generator_class.uses_context:
        rows &= ~context.held_out
    if not rows.all():
        arrays = {name: array[rows] for name, array in arrays.items()}
        options = replace(options, context=context.of_rows(rows))
    return generator_class.train(encoder, arrays, options)
