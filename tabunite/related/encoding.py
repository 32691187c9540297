"""Related tables as arrays, with what it takes to turn drawn rows back into such tables."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tabunite.errors import TabUniteError
from tabunite.io.layout import Layout
from tabunite.io.limits import check_size
from tabunite.io.names import check_names, hiding_personal
from tabunite.keys import KeyGraph
from tabunite.models.registry import DEFAULT_MODEL, get_model
from tabunite.privacy.policy import Policy, get_policy
from tabunite.related.guard import Guard
from tabunite.related.lessons import Lesson, lessons_of
from tabunite.related.level import PERSON
from tabunite.related.links.model import Links
from tabunite.related.plan import Plan, stored
from tabunite.related.rows import Rows
from tabunite.related.sources import Source, find_sources, in_table, is_too_few
from tabunite.related.study import Study
from tabunite.related.studying import study_levels
from tabunite.schema.keys.families import Families
from tabunite.settings import Settings, TableSettings


@dataclass(frozen=True)
class Encoded:
    plan: Plan
    model: str
    lessons: dict[str, dict[str, Lesson]]  # by level and stage
    guard: Guard | None
    real: dict[str, Rows]  # under each top table, as they would be shown
    people: dict[str, np.ndarray]  # of each learned table's rows, numbered across the tables
    households: np.ndarray  # for each of the first so many people: who is held out together
    for_report: bool


def encode(
    frames: Mapping[str, pd.DataFrame],
    graph: KeyGraph,
    settings: Settings,
    seed: int = 0,
    model: str | None = None,
) -> Encoded:
    """All that is wrong with the input is refused here, before any training."""
    policy, model = get_policy(settings.policy), model or settings.model or DEFAULT_MODEL
    if not get_model(model).generator_class().uses_context:
        raise TabUniteError(
            f"model {model!r} learns one table at a time: use the default model for related ones"
        )
    said = {name: settings.of_table(name) for name in graph.tables}
    frames = {name: _checked(name, frames[name], said[name], policy) for name in graph.tables}
    families = _families(frames, graph, settings, policy)
    prepared = Links.fit(frames, graph, policy, {name: each.kinds for name, each in said.items()})
    sources = find_sources(prepared, frames, families, said, policy)
    if not sources:
        raise TabUniteError("there is nothing to learn: every table is a lookup, or is empty")
    studies = study_levels(sources, prepared.links, seed)
    kept = {name: frame for name, frame in prepared.frames.items() if name not in sources}
    for name, frame in kept.items():
        layout = replace(Layout.of(frames[name]), notes=(), source_notes=())
        layout = replace(layout, declared=layout.declared and layout.declared.without(said[name].drop))
        kept[name] = layout.attach(frame.copy() if name in prepared.links.tables else frames[name].copy())
        stored(name, kept[name])  # so that it is refused now if it cannot be saved
    levels = {name: study.level for name, study in studies.items()}
    tables = {name: source.table for name, source in sources.items()}
    top = _top(sources, families)
    plan = Plan(policy, prepared.links, top, len(frames[top]), tables, levels, kept)
    plan.conditions(settings.where, settings.balance)
    encoder_class = get_model(model).encoder_class()
    return Encoded(
        plan,
        model,
        {name: lessons_of(study, levels[name], encoder_class, seed) for name, study in studies.items()},
        Guard.of(studies) if policy.is_safe else None,
        {name: _real_rows(study, studies) for name, study in studies.items() if not study.above},
        {name: source.people[: len(frames[name])] for name, source in sources.items()},
        families.households() if families else np.zeros(0, int),
        bool(settings.report),
    )


def _checked(name: str, frame: pd.DataFrame, settings: TableSettings, policy: Policy) -> pd.DataFrame:
    """Without its dropped columns."""
    try:
        if len(frame):
            check_size(*frame.shape)
        if policy.is_safe:  # a text file's names are compared with no row, and an empty table has none
            check_names(frame if len(frame) else Layout(suffix=".csv").attach(frame.copy()), settings)
        with hiding_personal(settings, frame.columns):
            settings.model_copy(update={"person": None}).check_columns(frame.columns)
    except TabUniteError as error:
        raise in_table(name, error) from error
    return frame.loc[:, [str(each) not in settings.drop for each in frame.columns]].reset_index(drop=True)


def _families(
    frames: Mapping[str, pd.DataFrame], graph: KeyGraph, settings: Settings, policy: Policy
) -> Families | None:
    """None if no table's rows are people, and the largest family's top table is too small to stand in."""
    families = Families.of(frames, graph)
    if families.person is None:
        return None
    if not is_too_few(np.arange(rows := len(frames[families.person])), policy):
        return families
    if graph.person is None and (settings.person_table() is False or not policy.is_safe):
        return None
    raise TabUniteError(
        f"the rows of table {families.person!r} count as the people, and {rows} are too few to hide any: "
        f"it needs {2 * max(policy.least_people, 2)}. Name the right table with --person, or say --no-person "
        "if there is none"
    )


def _top(sources: Mapping[str, Source], families: Families | None) -> str:
    """The person's top table, or else the one with the most rows under it."""

    def top_of(name: str) -> str:
        return [name, *sources[name].ancestors][-1]

    if families and families.person and families.person in sources:
        return top_of(families.person)
    sizes = pd.Series([len(each.frame) for each in sources.values()], list(map(top_of, sources)))
    return str(sizes.groupby(level=0, sort=False).sum().idxmax())


def _real_rows(study: Study, studies: Mapping[str, Study]) -> Rows:
    values = study.shown(study.shape.cells) | {PERSON: study.source.people[study.rows]}
    below = {name: _real_rows(each, studies) for name, each in studies.items() if each.above is study}
    return Rows(values, study.owner, below)
