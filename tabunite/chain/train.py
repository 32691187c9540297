"""A generator, trained on an encoder's arrays."""

from dataclasses import replace

import numpy as np

from tabunite.bundle import Arrays
from tabunite.encoding.base import Encoder
from tabunite.errors import TabUniteError
from tabunite.models.base import Generator
from tabunite.privacy.people import hold_out, within_cap
from tabunite.privacy.policy import Policy
from tabunite.training.options import TrainingLog, TrainOptions

_USUAL_SHARE, _MOST_PEOPLE = 0.1, 600
_SHARP_TEST, _LARGEST_SHARE = 60, 1 / 3  # held-out people for a sharp self-check, and what they may cost
_REPORT_SHARE, _MOST_FOR_REPORT = 0.2, 10_000


def choose_held_out(
    generator_class: type[Generator],
    policy: Policy,
    people: np.ndarray | None,
    rows: int,
    seed: int,
    for_report: bool = False,
) -> np.ndarray | None:
    """The rows of the people against whom the result is checked.

    A model that stops on them is kept from memorising by that, and gives up no more than it needs to stop.
    """
    if not (policy.is_safe or for_report):
        return None
    share, most = (_REPORT_SHARE, _MOST_FOR_REPORT) if for_report else (_USUAL_SHARE, _MOST_PEOPLE)
    if policy.is_safe and not generator_class.uses_context:
        count = rows if people is None else len(np.unique(people))
        share = max(share, min(_SHARP_TEST / count, _LARGEST_SHARE))
    return hold_out(people, rows, share, most, seed)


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
