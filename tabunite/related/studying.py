"""From real tables to levels: their rules, their clocks, and what their owners carry of them."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.errors import TabUniteError
from tabunite.fakes.column import FakeColumn
from tabunite.privacy.statistics import Statistics
from tabunite.related.arranging import Arranged, arrange, with_stretches
from tabunite.related.clock import Clock
from tabunite.related.habits import Habits, find_habits
from tabunite.related.joining import find_joined_rules
from tabunite.related.level import Traits, row_of, summary
from tabunite.related.links.model import Links
from tabunite.related.memory import TICKS, before
from tabunite.related.rows import previous
from tabunite.related.sources import Source, in_table, is_too_few
from tabunite.related.study import Study
from tabunite.related.summaries import carry_start, carry_summaries, inherit_summaries
from tabunite.rules.arithmetic import Arithmetic
from tabunite.rules.lookup import Lookup
from tabunite.rules.order import Order


def study_levels(
    sources: Mapping[str, Source], links: Links, seed: int, unbroken: Collection[str] = ()
) -> dict[str, Study]:
    """Owners first. Rules pass down the forest and summaries up it, so it is walked several times.

    The histories of the `unbroken` levels are not cut into stretches.
    """
    studies = _arranged(sources, links, unbroken)
    owned = [each for each in studies.values() if each.above]
    for study in reversed(owned):
        carry_start(study)
    for name, source in sources.items():
        texts, own = list(source.settings.rules), [x for x in studies.values() if x.shape.table == name]
        try:
            for study in own:
                find_joined_rules(study, texts, sources, links)
        except TabUniteError as error:
            raise in_table(name, error) from error
        columns = {cell: each.columns[cell] for each in own for cell in each.shape.cells}
        rules = [rule for each in own for rule in each.rules if set(rule.names) <= columns.keys()]
        schema = replace(source.table.schema, columns=dict(source.evidence.columns) | columns, rules=rules)
        source.table = replace(source.table, schema=schema)
    # A rule about the row before, such as a running balance, would break where a stretch begins.
    if cut := [x.shape.name for x in owned if x.above and x.above.shape.stretch and x.traits.earlier]:
        return study_levels(sources, links, seed, [*unbroken, *cut])
    for at, study in enumerate(reversed(owned)):
        _find_habits(study, links.wants.get(study.shape.table, []))
        carry_summaries(study, np.random.default_rng([seed, at]))
    for study in owned:
        inherit_summaries(study, owned)
    return studies


def _arranged(sources: Mapping[str, Source], links: Links, unbroken: Collection[str]) -> dict[str, Study]:
    studies: dict[str, Study] = {}
    for name, source in sources.items():
        reference, owner = links.forest.owner(name), np.zeros(len(source.frame), np.int64)
        if reference:
            owner = np.argsort(studies[reference.table].rows)[source.ancestors[reference.table]]
        least = source.table.schema.policy.least_people
        for arranged in with_stretches(arrange(source, reference, owner), least, unbroken):
            studies[arranged.shape.name] = _study(source, arranged, studies.get(arranged.shape.parent or ""))
    return studies


def _study(source: Source, arranged: Arranged, above: Study | None) -> Study:
    shape, rows, policy = arranged.shape, arranged.rows, source.table.schema.policy
    values = {name: source.values[name][rows] for name in shape.cells}
    values[row_of(shape.name)] = np.arange(len(rows), dtype=float)
    columns = {name: source.evidence.columns[name] for name in shape.cells}
    statistics = Statistics(policy, pd.factorize(source.people[rows])[0])
    traits = Traits(list(shape.cells), is_tiny=is_too_few(source.people[rows], policy))
    study = Study(source, shape, rows, arranged.owner, above, values, columns, statistics, traits)
    study.users = [name for name in shape.cells if name not in source.table.ties.helpers]
    return study


def _find_habits(study: Study, ignored: Collection[str]) -> None:
    order, clock, early = study.shape.order, None, list[str]()
    if order:
        cells = study.columns[order].as_shown(study.values[order])
        earlier = previous(cells, study.owner)
        clock = Clock.fit(study.columns[order], cells, earlier, study.statistics, study.shape.ranks)
    for rule in study.rules:
        *terms, result = rule.names
        is_known = all(each == order or each in early or each not in study.traits.own for each in terms)
        if isinstance(rule, Arithmetic | Lookup) and is_known and rule.writes == [result]:
            is_plain = not study.columns[result].has_missing and result in study.source.frame
            early += [result] * (is_plain and not any(study.columns[each].has_missing for each in terms))
    study.traits = replace(study.traits, clock=clock, early=early)
    written = {name for rule in study.rules for name in rule.writes}
    free = {
        name: study.columns[name]
        for name in study.traits.own
        if name not in (order, *early, *ignored) and not name.endswith(summary("", "start")[1:])
    }
    keyed = {name for key in study.shape.unique for name in key}
    bound = study.bound
    shown = study.shown(free)
    whole = [
        name
        for name, each in free.items()
        if name in study.source.frame and name not in keyed
        if (type(each) is LabelColumn and name not in written)
        or (type(each) is NumberColumn and not (each.codes or each.infinities or name in bound))
    ]
    free = {name: each for name, each in free.items() if not isinstance(each, FakeColumn) or each.varies}
    habits = find_habits(free, shown, study.owner, shown.get(TICKS), study.statistics, whole)
    study.traits = replace(study.traits, habits=Habits() if study.traits.is_tiny else habits)
    # A number that is drawn as a move needs no gap from the one before it as well.
    moving = [[before(name), name] for name in study.traits.habits.moving]
    study.rules = [
        replace(rule, gap=None) if isinstance(rule, Order) and rule.names in moving else rule
        for rule in study.rules
    ]
