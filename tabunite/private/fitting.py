"""A schema and a model under differential privacy. From the ledger on, all is computed from noisy answers."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from tabunite.chain.sample import Fitted
from tabunite.columns.base import Column
from tabunite.columns.kinds import Kind
from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.errors import TabUniteError, unknown_name
from tabunite.fakes.column import FakeColumn
from tabunite.models.private.bins import Bins
from tabunite.models.private.model import BinEncoder, Mixture
from tabunite.privacy.guarantee import DEFAULT_DELTA, Guarantee
from tabunite.privacy.ledger import Ledger, Reader
from tabunite.privacy.policy import SAFE
from tabunite.private import cells
from tabunite.private.budget import Budget
from tabunite.private.columns import Builder, as_made_up, as_people, rare_share, spelling_reader
from tabunite.private.domain import OTHER, Found
from tabunite.private.kinds import Vote, objects_of, vote_on_kinds
from tabunite.private.lookups import as_rule
from tabunite.private.marginals import Learner, Recipe
from tabunite.private.quantities import codes_of, find_domain, parts_of
from tabunite.private.reading import RawTable, raw_table
from tabunite.private.rules import declared_rules, gap_of
from tabunite.rules.codes import HAS_CODES
from tabunite.schema.table import Schema
from tabunite.settings import Settings
from tabunite.training.recipe import override

MOST_COLUMNS = 500
_CAPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100)
_BUSY = 0.7  # the cap is the largest at which people fill this share of it on average
_FEWEST_DEVIATIONS = 25  # rows, in deviations of a count that has the whole budget, times the columns' root
# The shares of the thresholds' delta.
_FOR_LABELS, _FOR_SPELLING, _FOR_RULES = 0.8, 0.1, 0.1
_EFFORTS = {"quick": Recipe(components=64, marginals=1.5, rounds=6, last_steps=120), "normal": Recipe()}
_HIGH = Recipe(components=768, rounds=24, steps=50, last_steps=800)


def fit_private(source: Any, settings: Settings, seed: int) -> tuple[Fitted, Guarantee]:
    """`source` is a DataFrame or a path. `seed` starts the mixture, and has no bearing on the noise."""
    if not settings.epsilon:
        raise TabUniteError("the model `private` needs a privacy budget: give --epsilon")
    recipe = override(_EFFORTS.get(settings.effort, _HIGH), settings.settings)
    table = _checked_table(source, settings)
    delta, person = settings.delta or DEFAULT_DELTA, settings.person or None
    ledger = Ledger(
        table.cells | {objects_of(name): x for name, x in table.objects.items()},
        settings.epsilon,
        delta,
        person,
    )
    if person:
        ledger.cap_rows(settings.rows_per_person or _choose_cap(ledger))
    budget = Budget(ledger, ledger.count("the number of rows", 0.004))
    if budget.rows < _FEWEST_DEVIATIONS * ledger.deviation(1, len(table.cells)):
        raise _too_small(settings)
    votes = {vote.name: vote for vote in vote_on_kinds(budget, table, settings)}
    found = find_domain(budget, votes, settings, _FOR_LABELS)
    schema, sources = _find_schema(budget, table, votes, found, settings)
    if not any(isinstance(each, NumberColumn) or _real_labels(each) for each in schema.columns.values()):
        raise _too_small(settings)
    fitted = _fit_model(
        budget, schema, {name: (x, found[x]) for name, x in sources.items()}, settings, recipe, seed
    )
    parts = {purpose: round(share, 4) for purpose, share in ledger.spent.items()}
    public = [name for name in settings.public if name in votes and name not in settings.labels]
    guarantee = Guarantee(
        settings.epsilon, delta, person, ledger.cap, ledger.rho, parts, public, _losses(schema, found)
    )
    return fitted, guarantee


def _checked_table(source: Any, settings: Settings) -> RawTable:
    if isinstance(source, Mapping) or len(settings.tables) > 1 or settings.order or settings.references:
        raise TabUniteError(
            "--epsilon protects one table of independent rows: "
            "related tables and histories are not covered yet"
        )
    if settings.key or settings.unique:
        raise TabUniteError(
            "--epsilon cannot keep keys yet: leave out `key` and `unique`, and give an id the kind identifier"
        )
    table = raw_table(source, settings)
    if len(table.cells) > MOST_COLUMNS:
        raise TabUniteError(
            f"--epsilon takes at most {MOST_COLUMNS} columns, among which the budget is split: drop some"
        )
    coded = [text.rpartition(HAS_CODES)[0].strip() for text in settings.rules if HAS_CODES in text]
    for name in (*settings.labels, *settings.ranges, *coded):
        if name not in table.cells:
            raise unknown_name("column", name, table.cells)
    return table


def _too_small(settings: Settings) -> TabUniteError:
    return TabUniteError(
        f"the table is too small for epsilon {settings.epsilon:g}: no label or range stands out from the "
        "noise, so nothing could be kept. Use more people's rows, fewer columns or a larger epsilon"
    )


def _choose_cap(ledger: Ledger) -> int:
    """The noise grows with the cap, so it stops where too few people have rows to fill it."""
    people = ledger.people_by_rows("rows for each person", 0.02, _CAPS)
    people[people < 3 * ledger.deviation(0.02)] = 0
    return max(
        (cap for cap in _CAPS if people @ np.minimum(_CAPS, cap) > _BUSY * cap * people.sum()), default=1
    )


def _find_schema(
    budget: Budget, table: RawTable, votes: dict[str, Vote], found: dict[str, Found], settings: Settings
) -> tuple[Schema, dict[str, str]]:
    """The schema, and the ledger's name for each modelled column. The bins of rules' gaps join `found`."""
    parts = {name: [found[x].bins if x in found else None for x in parts_of(name)] for name in votes}
    for name, vote in votes.items():
        own = parts[name][0]
        if own and vote.kind == Kind.category and vote.reason != "declared" and vote.commonest:
            votes[name] = as_made_up(vote, own)
    spellings, markers = _vote_on_spelling(
        budget, [vote for vote in votes.values() if parts[vote.name][0]], parts
    )
    rows, columns, text_formats, modelled = round(budget.rows), {}, {}, {}
    for name, vote in votes.items():
        builder = Builder(
            vote, table.headers.get(name, name), parts[name], spellings.get(name, []), markers.get(name, "")
        )
        columns[name], text_formats[name], modelled[name] = builder.build(rows)
        if isinstance(column := columns[name], NumberColumn):
            columns[name] = replace(column, codes=codes_of(vote, settings).tolist())
    columns = as_people(columns)
    rules, gaps = declared_rules(settings.rules, columns, text_formats, votes, budget, _FOR_RULES)
    found |= gaps
    layout = replace(
        table.layout, text_formats={name: x for name, x in text_formats.items() if not votes[name].declared}
    )
    schema = Schema(SAFE, rows, columns, rules, layout.harmless(columns)).with_distinct_helpers()
    sources = {rule.gap_name: gap_of(rule) for rule in schema.gaps}
    for name, column in columns.items():
        names = schema.as_modelled(name, column.to_modelled(np.empty(0)))
        sources |= {each: parts_of(name)[at] for each, at in zip(names, modelled[name], strict=True)}
    return schema, sources


def _vote_on_spelling(
    budget: Budget, votes: list[Vote], parts: Mapping[str, list[Bins | None]]
) -> tuple[dict[str, list[str]], dict[str, str]]:
    """Each column's common spellings, and its word for an empty cell."""
    readers: dict[str, Reader] = {vote.name: reader for vote in votes if (reader := spelling_reader(vote))}
    for vote in votes:
        if vote.is_amount and vote.is_text and (bins := parts[vote.name][0]) and bins.is_empty.any():
            budget.ledger.derive(f"\0marker {vote.name}", cells.missing_marker, vote.name)
            readers[f"\0marker {vote.name}"] = lambda each: each
    # Plain numbers do not vote, so a row seldom has more votes than dates, ids and markers.
    share = budget.share(
        1 + sum(vote.kind != Kind.number for vote in votes if vote.name in readers), 120, 0.15, 0.005
    )
    found = budget.ledger.frequent("kinds and formats", share, _FOR_SPELLING, readers)
    markers = {vote.name: next(iter(found.get(f"\0marker {vote.name}", ())), "") for vote in votes}
    return {name: list(keys) for name, keys in found.items()}, markers


def _fit_model(
    budget: Budget,
    schema: Schema,
    modelled: Mapping[str, tuple[str, Found]],
    settings: Settings,
    recipe: Recipe,
    seed: int,
) -> Fitted:
    columns = {}
    for name, (source, found) in modelled.items():
        if isinstance(column := schema.columns.get(name), FakeColumn):
            found = found.without_labels()
        bins = found.bins
        budget.ledger.set_states(name, source, partial(_states, bins=bins), bins.size)
        if column is None:  # a helper never decides whether its column's cell is empty
            bins = replace(bins, hidden=tuple(np.flatnonzero(bins.is_empty).tolist()))
        elif isinstance(column, LabelColumn) and bins.labels and OTHER in bins.labels:
            at = bins.labels.index(OTHER)
            if column.has_placeholder or isinstance(column, FakeColumn):
                bins = replace(bins, labels=[column.labels[-1] if x == OTHER else x for x in bins.labels])
            else:
                bins = replace(bins, hidden=(at,))
        columns[name] = replace(found, bins=bins)
    tied = [pair for rule in schema.rules if not rule.derives for pair in combinations(rule.names, 2)]
    tied = [pair for pair in tied if set(pair) <= columns.keys()]
    ruled = {name for rule in schema.rules for name in rule.names}
    free = [
        name
        for name, each in schema.columns.items()
        if type(each) in (LabelColumn, NumberColumn) and name not in ruled
    ]
    learner = Learner(budget, columns, recipe, seed)
    learner.learn(tied, settings.target, free, settings.max_seconds or np.inf)
    encoder = BinEncoder({name: each.bins for name, each in columns.items()})
    rules = [
        as_rule(names, results, encoder.columns, schema.columns) for names, results in learner.lookups.items()
    ]
    mixture = Mixture(encoder, learner.fit.weights, learner.fit.chances)
    return Fitted(replace(schema, rules=[*schema.rules, *rules]), encoder, mixture)


def _states(cells: Any, bins: Bins) -> np.ndarray:
    if bins.labels is not None:
        cells = np.asarray(cells)
        cells = np.where(
            cells == "", np.array(None), np.where(pd.Index(cells).isin(bins.labels), cells, OTHER)
        )
    return np.take(bins.states, bins.locate(cells))


def _real_labels(column: Column) -> bool:
    return type(column) is LabelColumn and len(column.labels) > column.has_placeholder


def _losses(schema: Schema, found: Mapping[str, Found]) -> list[str]:
    losses = []
    for name, column in schema.columns.items():
        if type(column) is LabelColumn and not column.labels:
            losses.append(
                f"column {name!r} comes out empty: it has too few values for any to stand out from the noise"
            )
        elif type(column) is LabelColumn and (share := rare_share(found[parts_of(name)[0]].bins)):
            fate = f"become {column.labels[-1]}" if column.has_placeholder else "give way to common ones"
            losses.append(
                f"column {name!r}: about {max(share, 0.01):.0%} of its labels are too rare for this epsilon, "
                f"and {fate}; if they are a public list, give it as `labels` in the settings"
            )
        elif isinstance(column, NumberColumn) and (share := found[parts_of(name)[0]].unplaced):
            losses.append(
                f"column {name!r}: about {share:.0%} of its values are too few to show their range, and give "
                "way to the frequent ones; if the range is public, give it as `ranges` in the settings"
            )
    return losses
