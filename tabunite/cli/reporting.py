"""`synth --report`: judge the very rows that are to be written, and write them only if they do not fail."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabunite.cli.telling import say
from tabunite.errors import CheckFailedError
from tabunite.evaluation import Evaluation, Subject, evaluate, evaluate_tables, with_realism_of
from tabunite.io.locations import Location
from tabunite.report.html import write_report
from tabunite.rules.base import meets
from tabunite.sampling.drawing import condition_groups
from tabunite.schema.keys.families import Families, Frames
from tabunite.schema.keys.finding import find_keys_to_fit
from tabunite.schema.table import Schema
from tabunite.settings import Settings
from tabunite.synthesizer import Synthesizer

_FEWEST_ALIKE = 30  # real rows that meet the conditions, for realism to be judged against them

# Evaluates against the real rows, or people, that a mask marks.
Judge = Callable[[np.ndarray], Evaluation]


def write_judged(
    model: Synthesizer, real: Any, made: Any, output: Location, write: Callable[[], None]
) -> None:
    """`real` and `made` are frames, or dicts of them. `write` puts `made` at `output`."""
    judge, schema, top = _of_tables(model, real, made) if model.is_related else _of_table(model, real, made)
    evaluation, steering = judge(np.ones(len(top), bool)), ""
    if asked := _conditions(model.config):
        steering = (
            f"Its rows were drawn with {asked}, so they differ from the real rows as a whole on purpose."
        )
        if schema and (alike := _meeting(schema, top, model)).sum() >= _FEWEST_ALIKE:
            evaluation = with_realism_of(evaluation, judge(alike))
            steering = (
                f"It was drawn with {asked}, so realism is judged against real rows that were chosen alike."
            )
    if model.check and not model.check.passed:
        evaluation = replace(evaluation, checks=[*evaluation.checks, model.check])
    subject = Subject(output.name if isinstance(output, Path) else str(output), is_written=False)
    if evaluation.passed:
        write()
        subject = Subject.at(output)
    path = _write(evaluation, replace(subject, steering=steering), model)
    held_out = evaluation.settings["people"]["holdout"]
    say(f"wrote {path}, tested against {held_out:,} held-out people. {_summary(evaluation)}")
    if failed := [check.detail for check in evaluation.checks if not check.passed]:
        raise CheckFailedError(
            f"no table was written, as the report failed it: {'; '.join(failed)}. "
            f"See {path}, then try the default model and policy, or more people's rows"
        )


def report_privately(model: Synthesizer, real: pd.DataFrame, made: pd.DataFrame, output: Location) -> None:
    """Of a table that is written already. The real rows must not decide whether it is."""
    evaluation = replace(evaluate(real, made, config=model.config), guarantee=model.guarantee)
    asked = _conditions(model.config)
    steering = asked and f"Its rows were drawn with {asked}, so they differ from the real rows on purpose."
    _write(evaluation, replace(Subject.at(output), steering=steering), model)


def _write(evaluation: Evaluation, subject: Subject, model: Synthesizer) -> str:
    assert model.config.report
    maker = f"{model.model}, at effort {model.options.effort} under the {model.policy.name} policy"
    write_report(replace(evaluation, subject=replace(subject, model=maker)), model.config.report)
    return model.config.report


def _summary(evaluation: Evaluation) -> str:
    return f"{evaluation.sharing.headline}. {evaluation.trust.headline}."


def _conditions(config: Settings) -> str:
    return " and ".join([*config.where, *[f"equal shares of {config.balance}"] * bool(config.balance)])


def _of_table(
    model: Synthesizer, real: pd.DataFrame, made: pd.DataFrame
) -> tuple[Judge, Schema, pd.DataFrame]:
    config, schema, held_out = model.config, model.schema, model.held_out
    if schema.person and len(schema.person.columns) == 1:
        # Among fewer rows, another column might be taken for the person.
        config = Settings.load(config, person=schema.person.columns[0])

    def judge(rows: np.ndarray) -> Evaluation:
        holdout = real[rows & held_out] if np.any(rows & held_out) else None
        return evaluate(real[rows & ~held_out], made, holdout, kinds=schema.kinds, config=config)

    return judge, schema, real


def _of_tables(model: Synthesizer, real: Frames, made: Frames) -> tuple[Judge, Schema | None, pd.DataFrame]:
    frames, graph = find_keys_to_fit(real, model.config)
    families = Families.of(frames, graph)
    person = families.person
    assert person is not None
    held_out = np.zeros(families.sizes[person] + 1, bool)  # the last is nobody
    for name, whose in families.owned_by(person).items():
        if name in model.held_out:  # people who have no table are held out with their rows
            held_out[whose[model.held_out[name][: len(whose)]]] = True

    def judge(people: np.ndarray) -> Evaluation:
        train = families.take(frames, people & ~held_out[:-1], nobodys=bool(people.all()))
        return evaluate_tables(
            train, made, families.take(frames, people & held_out[:-1]), model.config, graph
        )

    return judge, model.schemas.get(person), frames[person]


def _meeting(schema: Schema, real: pd.DataFrame, model: Synthesizer) -> np.ndarray:
    """The real rows that meet the conditions, with as many of each balanced class."""
    groups = condition_groups(schema, model.config.where, model.config.balance)
    asked = {name: schema.columns[name] for group in groups for name in group}
    values = replace(schema, columns=asked).values_of(real)
    members = [
        np.flatnonzero(np.all([meets(values[x], y) for x, y in each.items()], axis=0)) for each in groups
    ]
    rng, chosen = np.random.default_rng(model.options.seed), np.zeros(len(real), bool)
    for rows in members:
        chosen[rng.permutation(rows)[: min(map(len, members))]] = True
    return chosen
