"""Rules across rows. They are sought as any rule is, on each row joined to those that it follows."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from tabunite.columns.base import unused_name
from tabunite.columns.numbers import NumberColumn
from tabunite.errors import TabUniteError
from tabunite.related.balances import find_balances
from tabunite.related.level import UNTIL, row_of
from tabunite.related.links.absent import STATE
from tabunite.related.links.model import Links
from tabunite.related.memory import before
from tabunite.related.rows import positions, previous
from tabunite.related.sources import Source
from tabunite.related.study import Study
from tabunite.rules.arithmetic import Arithmetic
from tabunite.rules.base import Rule
from tabunite.rules.codes import make_codes
from tabunite.rules.declared import parse_rule
from tabunite.rules.evidence import Evidence
from tabunite.rules.if_then import IfThen
from tabunite.rules.lookup import Lookup
from tabunite.rules.order import Order
from tabunite.schema.fitting import with_rules

_MOST_INHERITED, _MOST_EARLIER = 40, 12


def find_joined_rules(study: Study, texts: list[str], sources: Mapping[str, Source], links: Links) -> None:
    """On each row joined to its ancestors and to the row before it. The declared `texts` are used up."""
    source, earlier = study.source, []
    if study.above:
        _inherit_cells(study)
        earlier = _add_row_before(study)
    # Whether a row or its second parent is there goes with its cells. All else that `links` adds is free.
    helpers = {name for name in source.table.ties.helpers if not name.startswith(("(state", STATE))}
    own = [name for name in study.traits.own if name not in helpers]
    unsettled, befores = _unsettled(study, sources), list(map(before, earlier))
    given = [name for name in study.users if name not in own and name not in unsettled] + befores
    evidence = study.evidence([*own, *given])
    declared = [text for text in texts if study.shape.name == source.name or _is_about(text, evidence)]
    texts[:] = [text for text in texts if text not in declared]
    stated = {name for text in declared for name in parse_rule(text, evidence).writes}
    balances = find_balances(evidence, [name for name in earlier if name not in stated], own)
    decided = {name for link in links.tables[source.name].links for name in link.learned}
    decided |= {each.column for each in source.table.ties.totals} | {each.column for each in balances}
    fixed = {*given, *(decided - stated), study.shape.order or ""} & evidence.columns.keys()

    def keeps(rule: Rule) -> bool:
        names = set(rule.names)
        if names.isdisjoint(own) or (isinstance(rule, Arithmetic) and fixed & set(rule.writes)):
            return False
        if not names.isdisjoint(befores):
            is_restated = any(names <= set(each.names) and len(names) > 2 for each in balances)
            return (isinstance(rule, Arithmetic) and not is_restated) or type(rule) is Order
        return names <= set(own) or isinstance(rule, Arithmetic | Lookup | IfThen) or type(rule) is Order

    if own:
        schema = with_rules(
            replace(study.schema, columns=dict(evidence.columns)), evidence, declared, fixed, keeps
        )
        study.columns |= schema.columns
        study.rules = [
            replace(rule, often_equal=False) if isinstance(rule, Order) and rule.names[1] in fixed else rule
            for rule in schema.rules
        ]
    coded = (study.columns[name] for name in study.traits.own if name in helpers)
    study.rules += [make_codes(each) for each in coded if isinstance(each, NumberColumn) and each.codes]
    named = {name for rule in study.rules for name in rule.names} | {before(x.column) for x in balances}
    for name in set(befores) - named:
        del study.columns[name], study.values[name]
    study.traits = replace(
        study.traits, earlier=[x for x in earlier if before(x) in named], balances=balances
    )


def _add_row_before(study: Study) -> list[str]:
    """Gives each row the numbers of the one before it, and says which."""
    if not study.statistics.fact(True, positions(study.owner) > 0):
        return []
    numbers = (name for name in study.shape.cells if isinstance(study.columns[name], NumberColumn))
    names = [name for name in numbers if name in study.users and name != study.shape.order][:_MOST_EARLIER]
    for name in names:
        study.columns[before(name)] = replace(study.columns[name], name=before(name), has_missing=True)
        study.values[before(name)] = previous(study.values[name], study.owner)
    return names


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


def _is_about(text: str, evidence: Evidence) -> bool:
    with suppress(TabUniteError):
        return bool(parse_rule(text, evidence))
    return False
