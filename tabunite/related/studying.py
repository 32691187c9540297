"""From arranged real rows to levels: their rules, their clocks, and what their owners carry of them."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tabunite.cells.structures import Structures
from tabunite.columns.base import Column, Values, unused_name
from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.errors import TabUniteError
from tabunite.fakes.column import FakeColumn
from tabunite.privacy.statistics import Statistics
from tabunite.related.arranging import Arranged, arrange, with_stretches
from tabunite.related.clock import Clock
from tabunite.related.habits import Habits, find_habits
from tabunite.related.level import UNTIL, Level, Shape, Traits, helper_column, helper_labels, row_of, summary
from tabunite.related.links.absent import PRESENT, STATE
from tabunite.related.links.model import Links
from tabunite.related.memory import TICKS, Memory, before
from tabunite.related.rows import following, means, positions, previous, ratio, select
from tabunite.related.series import SharedSeries
from tabunite.related.sources import Source, in_table, is_too_few
from tabunite.rules.arithmetic import Arithmetic
from tabunite.rules.base import Rule
from tabunite.rules.codes import Codes
from tabunite.rules.declared import parse_rule
from tabunite.rules.evidence import Evidence
from tabunite.rules.if_then import IfThen
from tabunite.rules.lookup import Lookup
from tabunite.rules.order import Order
from tabunite.rules.together import Together
from tabunite.schema.fitting import with_rules
from tabunite.schema.table import Schema

_MOST_INHERITED, _MOST_EARLIER, _QUANTILES = 40, 12, 500
# The noise on a planned mean, as a share of the error that a mean of so many rows has anyway. With an exact
# plan, the last row of every history would be whatever is left over.
_BLUR = 0.4


@dataclass
class Study:
    """The real rows of one level, and what has been found about them so far."""

    source: Source
    shape: Shape
    rows: np.ndarray  # of the table
    owner: np.ndarray
    above: "Study | None"
    values: Values  # its own and the inherited
    columns: dict[str, Column]
    statistics: Statistics
    traits: Traits
    rules: list[Rule] = field(default_factory=list)
    users: list[str] = field(default_factory=list)  # the user's columns among the own and the inherited

    def carry(self, column: Column, cells: np.ndarray) -> None:
        self.columns[column.name], self.values[column.name] = column, cells
        self.traits.own.append(column.name)

    def inherit(self, name: str, there: str) -> None:
        assert self.above is not None
        self.traits.inherited[name], self.values[name] = there, self.above.values[there][self.owner]
        if there in self.above.columns:
            self.columns[name] = replace(self.above.columns[there], name=name, header=name)

    @property
    def schema(self) -> Schema:
        whole = self.source.table.schema
        structures = {
            name: each
            for name, each in whole.structures.by_name.items()
            if each.form_name in self.shape.cells or each.name in self.shape.cells
        }
        found = {"columns": dict(self.columns), "rules": self.rules, "structures": Structures(structures)}
        return replace(whole, rows=len(self.rows), **found)  # type: ignore[arg-type]

    @property
    def level(self) -> Level:
        return Level(self.shape, self.traits, self.schema.with_distinct_helpers())

    def evidence(self, names: Collection[str]) -> Evidence:
        values, columns = ({name: each[name] for name in names} for each in (self.values, self.columns))
        return replace(self.source.evidence, values=values, columns=columns, statistics=self.statistics)  # type: ignore[arg-type]

    def shown(self, names: Collection[str]) -> Values:
        """As a model could draw them, with the rows' ticks if there is a clock."""
        shown = {name: self.columns[name].as_shown(self.values[name]) for name in names}
        # A move is measured between the real numbers, and is itself cut off where too few people reach.
        shown |= {name: self.values[name] for name in self.traits.habits.moving if name in names}
        if self.traits.clock and (order := self.shape.order):
            shown[TICKS] = self.traits.clock.ticks(self.columns[order].as_shown(self.values[order]))
        return shown

    def turns(self) -> Iterator[np.ndarray]:
        """The first rows of all histories, then the second ones, and so on."""
        places = positions(self.owner)
        return iter(np.split(np.argsort(places, kind="stable"), np.bincount(places).cumsum()[:-1]))

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.owner, minlength=len(self.above.rows) if self.above else 1)


def study_levels(
    sources: Mapping[str, Source], links: Links, seed: int, unbroken: Collection[str] = ()
) -> dict[str, Study]:
    """Owners first. Rules pass down the forest and summaries up it, so it is walked several times.

    The histories of the `unbroken` levels are not cut into stretches.
    """
    studies = _arranged(sources, links, unbroken)
    owned = [each for each in studies.values() if each.above]
    for study in reversed(owned):
        _carry_start(study)
    for name, source in sources.items():
        texts, own = list(source.settings.rules), [x for x in studies.values() if x.shape.table == name]
        try:
            for study in own:
                _find_rules(study, texts, sources, links)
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
        _carry_summaries(study, np.random.default_rng([seed, at]))
        _carry_series(study)
    for study in owned:
        _inherit_summaries(study, owned)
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


def _carry_start(study: Study) -> None:
    """The owner says when its history begins, so that rules about the owner's own dates cover that."""
    assert study.above is not None
    if study.shape.order not in study.columns:
        study.shape = replace(study.shape, order=None)
    if (order := study.shape.order) and not study.above.traits.is_tiny:
        name, cells = summary(study.shape.name, "start"), np.full(len(study.above.rows), np.nan)
        cells[study.owner[::-1]] = study.values[order][::-1]
        if study.above.shape.stretch:
            study.above.values[UNTIL] = following(cells, study.above.owner)
        has_missing = study.above.statistics.count(np.isnan(cells)) > 0
        study.above.carry(
            replace(study.columns[order], name=name, header=name, has_missing=has_missing), cells
        )


def _inherit_cells(study: Study) -> None:
    """All of its own table's, and the nearest of the other ancestors' as `table.column`."""
    above = study.above
    assert above is not None
    for there in [name for name in above.values if name.startswith(row_of("")[:-1])]:
        study.inherit(there, there)
    if above.shape.stretch and UNTIL in above.values:
        study.inherit(UNTIL, UNTIL)
    is_one_table = above.shape.table == study.shape.table
    varying = [
        name
        for name in [*above.shape.cells, *above.traits.inherited]
        if name in above.columns and getattr(above.columns[name], "varies", True)
    ]
    theirs = above.source.values
    ours = [name for name in above.columns if is_one_table and name in theirs]
    for there in dict.fromkeys([*ours, *varying[:_MOST_INHERITED]]):
        name = there if is_one_table or there not in theirs else f"{above.shape.table}.{there}"
        study.inherit(name := name if there in ours else unused_name(name, study.source.values), there)
        study.users += [name] * (there in above.users)


def _unsettled(study: Study, sources: Mapping[str, Source]) -> set[str]:
    """Columns that are computed only once the rows under them are drawn, with what follows from them."""
    table, found = study.shape.table, set()
    if above := study.above:
        theirs = _unsettled(above, sources)
        totals = above.source.table.ties.totals if above.shape.table != table else []
        if any(each.table == table or table in sources[each.table].ancestors for each in totals):
            theirs |= {each.column for each in totals}
        for rule in above.rules:
            theirs |= set(rule.writes) if theirs & set(rule.names) else set()
        found = {name for name, there in study.traits.inherited.items() if there in theirs}
    return found


def _find_rules(study: Study, texts: list[str], sources: Mapping[str, Source], links: Links) -> None:
    """On each row joined to its ancestors and to the row before it. The declared `texts` are used up."""
    source, order = study.source, study.shape.order
    starts = [name for name in study.traits.own if name not in study.shape.cells]
    earlier: list[str] = []
    if study.above:
        _inherit_cells(study)
        if study.statistics.fact(True, positions(study.owner) > 0):
            numbers = (name for name in study.shape.cells if isinstance(study.columns[name], NumberColumn))
            earlier = [name for name in numbers if name in study.users and name != order][:_MOST_EARLIER]
    for name in earlier:
        study.columns[before(name)] = replace(study.columns[name], name=before(name), has_missing=True)
        study.values[before(name)] = previous(study.values[name], study.owner)
    unsettled, befores = _unsettled(study, sources), set(map(before, earlier))
    searched = [*(name for name in study.users if name not in unsettled), *starts, *map(before, earlier)]
    searched = list(dict.fromkeys([*searched, *study.shape.cells]))
    helpers = {name for name in source.table.ties.helpers if not name.startswith("(state")}
    searched = [name for name in searched if name not in helpers or getattr(study.columns[name], "codes", ())]
    own = {name for name in searched if name in study.traits.own and name not in helpers}
    overwritten = {name for link in links.tables[source.name].links for name in link.learned}
    fixed = set(searched) - own | overwritten | {each.column for each in source.table.ties.totals} | {order}

    def keeps(rule: Rule) -> bool:
        names = set(rule.names)
        if isinstance(rule, Codes):
            return rule.names[0] in study.traits.own
        if not names & own:
            return False
        if names & helpers or (isinstance(rule, Arithmetic) and fixed & set(rule.writes)):
            return False
        if names & befores:
            return isinstance(rule, Arithmetic) or type(rule) is Order
        return names <= own or isinstance(rule, Arithmetic | Lookup | IfThen) or type(rule) is Order

    evidence = study.evidence(searched)
    declared = [text for text in texts if study.shape.name == source.name or _is_about(text, evidence)]
    texts[:] = [text for text in texts if text not in declared]
    if own:
        schema = replace(study.schema, columns=dict(evidence.columns))
        schema = with_rules(schema, evidence, declared, fixed & set(searched), keeps)
        study.columns |= schema.columns
        study.rules = [
            replace(rule, often_equal=False) if isinstance(rule, Order) and rule.names[1] in fixed else rule
            for rule in schema.rules
        ]
    elif declared:
        parse_rule(declared[0], evidence)
    named = {name for rule in study.rules for name in rule.names}
    for name in befores - named:
        del study.columns[name], study.values[name]
    study.traits = replace(study.traits, earlier=[name for name in earlier if before(name) in named])


def _is_about(text: str, evidence: Evidence) -> bool:
    with suppress(TabUniteError):
        return bool(parse_rule(text, evidence))
    return False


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
    bound = _bound(study)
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


def _bound(study: Study) -> set[str]:
    """The columns whose values a total or a rule has a say in, other than that they rise from row to row."""
    bound = {each.column for each in study.source.table.ties.totals}
    for rule in study.rules:
        if not isinstance(rule, Together) and not (
            isinstance(rule, Order) and before(rule.names[1]) == rule.names[0]
        ):
            bound.update(rule.names)
    return bound


def _carry_summaries(study: Study, rng: np.random.Generator) -> None:
    """The owner's count of rows, and its plan for each tally."""
    above, counts, habits = study.above, study.counts, study.traits.habits
    assert above is not None
    name, sizes = summary(study.shape.name, "rows"), counts * 1.0
    if study.shape.stretch:  # their owner counts the rows in them
        sizes = np.bincount(study.owner, study.values[summary(study.shape.stretch[0], "rows")], len(counts))
    if above.shape.stretch:  # whose size follows from that count, and is not drawn
        above.columns[name], above.values[name] = helper_column(name, 1, above.shape.stretch[1]), sizes
    elif stored := _stored_count(study, sizes):
        study.inherit(name, stored)
    elif above.traits.is_tiny or not _carry(above, name, sizes):
        study.traits = replace(study.traits, rate=float(sizes.mean()))
        return
    if above.above is None:
        if isinstance(states := above.columns.get(STATE), LabelColumn) and PRESENT in states.labels:
            sizes = np.where(above.values[STATE] == states.labels.index(PRESENT), sizes, np.nan)
        ranked = above.statistics.sorted(
            above.columns[study.traits.inherited.get(name, name)].as_shown(sizes)
        )
        levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        study.traits = replace(
            study.traits, quantiles=ranked[(levels * len(ranked)).astype(int)].round().tolist()
        )
    memory = Memory(habits, study.columns, counts, {})
    shown = study.shown(habits.followed)
    for rows in study.turns() if habits.tallies else ():
        memory.record(study.owner[rows], select(shown, rows))
    for tally in habits.tallies:
        total, squares, filled, _ = memory.sums[tally.name]
        mean = ratio(total, filled)
        spread = np.sqrt(ratio(squares - total * mean, filled - 1).clip(0))
        if tally.ticks:  # what the calendar explains is no error
            errors = shown[tally.column] - mean[study.owner] * tally.factors_at(shown[TICKS])
            spread = np.sqrt(means(errors**2, study.owner, len(mean)))
        noise = _BLUR * rng.standard_normal(len(mean)) / np.sqrt(filled.clip(1))
        if np.mean(mean < 0) > 0.01:
            blurred = mean + noise * _usual(spread)
        else:  # by a factor, so that a zero stays one
            blurred = mean * np.exp(noise * _usual(ratio(spread, mean)))
        _carry(above, summary(study.shape.name, tally.name), blurred)


def _carry_series(study: Study) -> None:
    """Which shared series each owner has, of the numbers that no rule about their values binds."""
    above, found = study.above, []
    assert above is not None
    if above.traits.is_tiny or not study.traits.clock:
        return
    ticks, bound = study.shown([])[TICKS], _bound(study)
    for name in (each.column for each in study.traits.habits.tallies if each.sort == "mean"):
        if name not in study.source.frame or name in bound or type(study.columns[name]) is not NumberColumn:
            continue
        if shared := SharedSeries.find(name, study.values[name], ticks, study.owner, study.statistics):
            series, size = shared[0], len(shared[0].courses)
            cells = np.full(len(above.rows), float(size))
            cells[study.owner] = shared[1]
            above.carry(helper_labels(summary(study.shape.name, series.name), size + 1), cells)
            found.append(series)
    study.traits = replace(study.traits, habits=replace(study.traits.habits, series=found))


def _stored_count(study: Study, sizes: np.ndarray) -> str | None:
    """The owner's own column that counts these rows, which then needs no twin."""
    assert study.above is not None
    counts = (x.column for x in study.above.source.table.ties.totals if x.how == "count")
    return next((name for name in counts if np.array_equal(study.above.values.get(name, ()), sizes)), None)


def _usual(spreads: np.ndarray) -> float:
    positive = spreads[spreads > 0]
    return float(np.median(positive)) if len(positive) else 0.0


def _carry(study: Study, name: str, cells: np.ndarray) -> bool:
    """Like any number, it is cut off where too few people reach, so no lone count of children shows."""
    if bounds := study.statistics.range(cells):
        precision, has_missing = (
            study.statistics.precision(cells),
            study.statistics.count(np.isnan(cells)) > 0,
        )
        study.carry(
            replace(helper_column(name, *bounds), precision=precision, has_missing=has_missing), cells
        )
    return bounds is not None


def _inherit_summaries(study: Study, owned: list[Study]) -> None:
    """The owner's plan for this level, and how many rows it has at the others, from when."""
    above = study.above
    assert above is not None
    siblings = (each.shape.name for each in owned if each.above is above)
    wanted = {summary(name, what) for name in siblings for what in ("rows", "start")}
    wanted |= {summary(study.shape.name, each.name) for each in study.traits.habits.planned}
    for name in above.columns:
        if name in wanted:
            study.inherit(name, name)
