"""A generator, trained on an encoder's arrays."""

from dataclasses import replace

from tabunite.bundle import Arrays
from tabunite.encoding.base import Encoder
from tabunite.errors import TabUniteError
from tabunite.models.base import Generator
from tabunite.training.options import TrainingLog, TrainOptions


def train(
    generator_class: type[Generator], encoder: Encoder, arrays: Arrays, options: TrainOptions
) -> tuple[Generator, TrainingLog]:
    context = options.context
    if context.given and not generator_class.uses_context:
        raise TabUniteError("this model cannot be given columns: use the default model")
    if context.held_out is not None and not generator_class.uses_context:
        taught = ~context.held_out
        arrays = {name: array[taught] for name, array in arrays.items()}
        options = replace(options, context=context.of_rows(taught))
    return generator_class.train(encoder, arrays, options)
