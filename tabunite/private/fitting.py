"""A schema and a model under differential privacy. From the ledger on, all is computed from noisy answers."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.chain.sample import Fitted
from tabunite.columns.base import Column
from tabunite.columns.datetimes import DAY
from tabunite.columns.kinds import FAKE_KINDS, Kind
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
from tabunite.private.columns import Builder, as_made_up, as_people, spelling_reader
from tabunite.private.domain import OTHER, Found, Quantity, find_bins, find_frequent
from tabunite.private.kinds import Vote, objects_of, vote_on_kinds
from tabunite.private.marginals import Recipe, learn
from tabunite.private.reading import NOT_NAMES, RawTable, raw_table
from tabunite.private.rules import declared_rules, gap_of
from tabunite.rules.codes import HAS_CODES
from tabunite.schema.table import Schema
from tabunite.settings import Settings
from tabunite.training.recipe import override

MOST_COLUMNS = 500
_MOST_LISTED = 5_000
_CAPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100)
_BUSY = 0.7  # the cap is the largest at which people fill this share of it on average
_FEWEST_DEVIATIONS = 25  # rows, in deviations of a count that has the whole budget, times the columns' root
# The shares of the thresholds' delta.
_FOR_LABELS, _FOR_SPELLING, _FOR_RULES = 0.8, 0.1, 0.1
_EFFORTS = {"quick": Recipe(components=64, rounds=4, steps=40, last_steps=120), "normal": Recipe()}
_HIGH = Recipe(components=512, rounds=12, steps=100, last_steps=800)


def fit_private(source: Any, settings: Settings, seed: int) -> tuple[Fitted, Guarantee]:
    """`source` is a DataFrame or a path. `seed` starts the mixture, and has no bearing on the noise."""
    if not settings.epsilon:
        raise TabUniteError("the model `private` needs a privacy budget: give --epsilon")
    recipe = override(_EFFORTS.get(settings.effort, _HIGH), settings.settings)
    table, delta, person = (
        _checked_table(source, settings),
        settings.delta or DEFAULT_DELTA,
        settings.person or None,
    )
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
    found = _find_domain(budget, votes, settings)
    schema, sources = _find_schema(budget, table, votes, found, settings)
    if not any(isinstance(each, NumberColumn) or _real_labels(each) for each in schema.columns.values()):
        raise _too_small(settings)
    generator = _fit_model(
        budget, schema, {name: (x, found[x]) for name, x in sources.items()}, settings, recipe, seed
    )
    parts = {purpose: round(share, 4) for purpose, share in ledger.spent.items()}
    public = [name for name in settings.public if name in votes and name not in settings.labels]
    guarantee = Guarantee(
        settings.epsilon, delta, person, ledger.cap, ledger.rho, parts, public, _losses(schema, found)
    )
    return Fitted(schema, generator.encoder, generator), guarantee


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


def _parts_of(name: str) -> list[str]:
    """What the ledger calls a column's modelled values, its time of day and its weekday."""
    return [f"\0{part} {name}" for part in ("own", "time", "weekday")]


def _find_domain(budget: Budget, votes: Mapping[str, Vote], settings: Settings) -> dict[str, Found]:
    quantities: dict[str, Quantity] = {}
    for vote in votes.values():
        quantities |= (
            _amounts(budget.ledger, vote, settings)
            if vote.is_amount
            else _labels(budget.ledger, vote, settings)
        )
    find_frequent(budget, quantities, _FOR_LABELS)
    labels = {
        name: quantities[_parts_of(name)[0]].labels for name, vote in votes.items() if not vote.is_amount
    }
    # A column of ticks is often named after its only label. One of several labels is named after none.
    if any(name in each and len(each) > 1 for name, each in labels.items()) and not settings.public_names:
        raise TabUniteError(NOT_NAMES)
    return find_bins(budget, quantities)


def _labels(ledger: Ledger, vote: Vote, settings: Settings) -> dict[str, Quantity]:
    own, listed, is_closed = _parts_of(vote.name)[0], settings.labels.get(vote.name), False
    if vote.name in settings.ranges:
        raise TabUniteError(
            f"column {vote.name!r} has a range, and holds no numbers or dates: declare its kind"
        )
    if vote.kind in FAKE_KINDS:
        ledger.derive(own, lambda each: pc.if_else(pc.equal(each, ""), "", FakeColumn.FILLED), vote.name)
        return {own: Quantity(keys={FakeColumn.FILLED: 0}, is_listed=True, has_others=False)}
    ledger.derive(own, lambda each: each, vote.name)
    if vote.declared and vote.declared.kind == "b":
        listed, is_closed = ["False", "True"], True
    elif listed is None and vote.name in settings.public:
        listed, is_closed = ledger.public_labels(vote.name), True
    if listed and len(listed) > _MOST_LISTED:
        raise TabUniteError(f"column {vote.name!r} has more than {_MOST_LISTED:,} public labels: group them")
    return {
        own: Quantity(
            keys=dict.fromkeys(map(str.strip, listed or ()), 0),
            is_listed=bool(listed),
            has_others=not is_closed,
        )
    }


def _amounts(ledger: Ledger, vote: Vote, settings: Settings) -> dict[str, Quantity]:
    """A moment is modelled as its day, its time of day and its weekday."""
    own, time, weekday = _parts_of(vote.name)
    step = DAY if vote.pattern else vote.step

    def in_steps(values: np.ndarray) -> np.ndarray:
        return values // DAY if vote.pattern else np.rint(values / step) if step else values

    ends, codes = _stated(vote, settings.ranges.get(vote.name, [])), _codes(vote, settings)
    if len(ends) and not ends[0] < ends[1]:
        raise TabUniteError(f"the range of column {vote.name!r} must rise")
    low, high = in_steps(ends) if len(ends) else (-np.inf, np.inf)
    ledger.derive(f"\0read {vote.name}", vote.reader, vote.name)
    ledger.derive(
        own,
        lambda x: np.where(np.isin(x, codes), in_steps(x), in_steps(x).clip(low, high)),
        f"\0read {vote.name}",
    )
    keys = dict.fromkeys(map(str, in_steps(codes)), 0.0)
    quantities = {own: Quantity(step, keys, ends=(low, high) if len(ends) else None)}
    if vote.pattern and vote.step < DAY:
        ledger.derive(time, lambda each: np.floor(each % DAY / vote.step + 0.01), f"\0read {vote.name}")
        quantities[time] = Quantity(vote.step, ends=(0, round(DAY / vote.step) - 1))
    if vote.pattern and vote.month_edge is None:
        ledger.derive(
            weekday,
            lambda days: np.array([*"0123456", ""], object)[np.nan_to_num(days % 7, nan=7).astype(int)],
            own,
        )
        quantities[weekday] = Quantity(keys=dict.fromkeys("0123456", 0), is_listed=True, has_others=False)
    return quantities


def _stated(vote: Vote, texts: list[str]) -> np.ndarray:
    """Values from the settings, which are plain numbers or ISO dates."""
    plain = replace(vote, marks=cells.MARKS[0], pattern=vote.pattern and cells.DATE_CLASSES["date 0"])
    values = plain.reader(pa.array([each.strip() for each in texts], pa.string())) if texts else np.zeros(0)
    if np.isnan(values).any():
        raise TabUniteError(
            f"column {vote.name!r}: write its range and codes like {'2024-01-31' if vote.pattern else -1.5}"
        )
    return values


def _codes(vote: Vote, settings: Settings) -> np.ndarray:
    stated = (text.strip().rpartition(HAS_CODES) for text in settings.rules)
    return _stated(
        vote,
        [x for name, _, codes in stated if name == vote.name for x in codes.replace(", ", "|").split("|")],
    )


def _find_schema(
    budget: Budget, table: RawTable, votes: dict[str, Vote], found: dict[str, Found], settings: Settings
) -> tuple[Schema, dict[str, str]]:
    """The schema, and the ledger's name for each modelled column. The bins of rules' gaps join `found`."""
    parts = {name: [found[x].bins if x in found else None for x in _parts_of(name)] for name in votes}
    for name, vote in votes.items():
        if vote.kind == Kind.category and vote.reason != "declared" and vote.commonest and parts[name][0]:
            votes[name] = as_made_up(vote, parts[name][0])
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
            columns[name] = replace(column, codes=_codes(vote, settings).tolist())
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
        sources |= {each: _parts_of(name)[at] for each, at in zip(names, modelled[name], strict=True)}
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
) -> Mixture:
    columns, deviations = {}, {}
    for name, (source, found) in modelled.items():
        if isinstance(column := schema.columns.get(name), FakeColumn):
            found = found.without_labels()
        bins = found.bins
        budget.ledger.set_states(name, source, partial(_states, bins=bins), bins.size)
        if isinstance(column, LabelColumn):
            bins = replace(
                bins, labels=[column.labels[-1] if each == OTHER else each for each in bins.labels or ()]
            )
        columns[name], deviations[name] = bins, found.deviations
    tied = [pair for rule in schema.rules if not rule.derives for pair in combinations(rule.names, 2)]
    tied += [(settings.target, name) for name in columns if settings.target not in (None, name)]
    favoured = [pair for pair in tied if set(pair) <= columns.keys()]
    weights, chances = learn(
        budget.ledger, columns, deviations, budget.rows, favoured, recipe, np.random.default_rng(seed)
    )
    for (name, bins), each in zip(columns.items(), chances, strict=True):
        if name not in schema.columns:  # a helper never decides whether its column's cell is empty
            each[np.array(bins.states)[bins.is_empty]] = 0
    return Mixture(BinEncoder(columns), weights, chances)


def _states(cells: Any, bins: Bins) -> np.ndarray:
    if bins.labels is not None:
        cells = np.asarray(cells)
        cells = np.where(cells == "", None, np.where(pd.Index(cells).isin(bins.labels), cells, OTHER))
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
        elif type(column) is LabelColumn and column.has_placeholder:
            bins = found[_parts_of(name)[0]].bins
            share = bins.shares[(bins.labels or []).index(OTHER)]
            losses.append(
                f"column {name!r}: about {share:.0%} of its cells have labels too rare "
                f"for this epsilon, which become {column.labels[-1]}; to keep them, list them under `labels`"
            )
    return losses
