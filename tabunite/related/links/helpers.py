"""The helper columns that stand for a reference: a parent's degree, and what a child wants of its parent."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from tabunite.columns.kinds import Kind
from tabunite.counting import count_codes
from tabunite.privacy.statistics import Statistics
from tabunite.related.links.cells import at_rows, numbers_of
from tabunite.related.links.link import LAG_GROWTH, Link
from tabunite.related.links.study import EVIDENCE, EXAMINED, Pairs
from tabunite.related.links.traits import (
    ORDERED_KINDS,
    TRAIT_KINDS,
    Trait,
    binned,
    choose_traits,
    coarse,
    information,
)
from tabunite.schema.keys.matching import combined

_LEAST_LIKENESS = 0.05
_MOST_SUMMARIES = 2
_DEEPEST = 32
_LEAST_CALIBRATED = 200  # parents; the shares of fewer are mostly chance


def with_helpers(link: Link, pairs: Pairs) -> Link:
    """Adds them to the study, and gives the link with the traits that they speak of."""
    study, table = pairs.study, pairs.parent_table
    degrees = count_codes(pairs.parents, len(pairs.parent))
    most = study.statistics(table).fact(int(degrees.max()), degrees == degrees.max())
    link = replace(link, most=1 if link.is_one_to_one else most, mean_degree=float(f"{degrees.mean():.2g}"))
    link = replace(link, degree_shares=_shares(degrees, study.statistics(table)))
    if not link.is_mutual:
        study.add(table, link.helper("degree"), degrees, Kind.number)
    if link.is_acyclic:
        study.add(table, link.helper("depth"), _depths(link, pairs), Kind.number)
    link = replace(link, traits=tuple(_traits(link, pairs, degrees)), learned=_by_weight(link, pairs))
    for name, cells, kind in _wishes(link, pairs):
        column = np.full(len(pairs.child), np.nan)
        column[pairs.rows] = cells
        study.add(link.table, name, column, kind)
        study.wants[link.table].append(name)
    return link


def _shares(degrees: np.ndarray, statistics: Statistics) -> tuple[float, ...]:
    """Up to the first degree that too few parents have, and never past the last that enough do."""
    counts = statistics.counts(degrees)
    if len(degrees) < _LEAST_CALIBRATED or counts.empty:
        return ()
    end = np.min(degrees[~np.isin(degrees, counts.index)], initial=counts.index[-1] + 1)
    last = counts.index[counts.index < end].to_numpy().max(initial=-1)
    return tuple((counts.reindex(range(last + 1), fill_value=0) / len(degrees)).tolist())


def _wishes(link: Link, pairs: Pairs) -> Iterator[tuple[str, np.ndarray, Kind]]:
    parent = pairs.parent.assign(**pairs.study.helpers[pairs.parent_table])
    for trait in link.traits:
        yield (
            link.wish(trait),
            trait.codes(parent)[pairs.parents],
            Kind.number if trait.cuts else Kind.category,
        )
    if link.repeats_in is not None:
        bunches = combined([pairs.follow(link.repeats_in) + 1, pairs.parents])
        yield link.helper("times"), np.bincount(bunches)[bunches], Kind.number
    for bound in link.bounds[:1]:
        ours = pairs.database.numbers(link.table, bound.path, bound.column)[pairs.rows]
        lags = bound.sign * (ours - numbers_of(parent[bound.of_parent])[pairs.parents])
        # Coarse, or the child's date less its lag would spell out one parent's date again and again.
        steps = np.floor(np.log1p(lags) / np.log(LAG_GROWTH))
        yield link.helper("lag"), np.where(np.isfinite(steps), steps, np.nan), Kind.number


def _depths(link: Link, pairs: Pairs) -> np.ndarray:
    """For each parent, the longest way from it to a row that refers to none."""
    (starts, ends), depths = pairs.edges(link.twin or ()), np.zeros(len(pairs.parent), int)
    for _ in range(_DEEPEST):
        np.maximum.at(depths, starts, depths[ends] + 1)
    return depths


def _traits(link: Link, pairs: Pairs, degrees: np.ndarray) -> list[Trait]:
    study, database, table = pairs.study, pairs.database, pairs.parent_table
    own = dict(_coarse_columns(link, pairs, ()))
    known = list(own.values())
    for path in database.lineage(link.table):
        known += [pairs.follow(path) + 1, *(codes for _, codes in _coarse_columns(link, pairs, path))]
    spoken_for = {*link.copies.values(), *link.shared.values(), *link.alike}
    spoken_for |= {each.of_parent for each in link.bounds[:1]}
    kinds = {n: kind for n, kind in pairs.parent_kinds.items() if kind in TRAIT_KINDS and n not in spoken_for}
    if link.is_acyclic and link.twin:
        kinds[link.helper("depth")] = Kind.number
    summaries = {}
    if not link.is_mutual and link.twin != ():
        for name in _most_alike(own, pairs):
            is_number = study.kinds(link.table)[name] in ORDERED_KINDS
            helper = link.helper(f"usual {name}")
            summaries[helper] = _usual(
                pairs, numbers_of(pairs.child[name])[pairs.rows] if is_number else own[name]
            )
            kinds[helper] = Kind.number if is_number else Kind.category
    parent, statistics = pairs.parent.assign(**study.helpers[table], **summaries), study.statistics(table)
    fitted = [Trait.fit(name, parent[name], kind, statistics) for name, kind in kinds.items()]
    some = pairs.rng.permutation(len(pairs.rows))[:EXAMINED]
    codes = {each: each.codes(parent)[pairs.parents[some]] for each in fitted if each.cuts or each.labels}
    traits = choose_traits(codes, [each[some] for each in known], pairs.rng)
    for name in (each.column for each in traits if each.column in summaries):
        study.add(table, name, summaries[name], kinds[name])
    by_degree = Trait.of_degrees(link.helper("degree"), degrees, statistics)
    return [*traits, by_degree] if by_degree.cuts and not link.is_mutual else traits


def _by_weight(link: Link, pairs: Pairs) -> tuple[str, ...]:
    """The cells that the parent's replace. Those that tell most about the rest of the row change last."""
    if len(link.learned) < 2:
        return link.learned
    some, kinds = pairs.rng.permutation(len(pairs.rows))[:EXAMINED], pairs.study.kinds(link.table)
    known = [codes[some] for _, codes in _coarse_columns(link, pairs, ())]
    own = {name: coarse(pairs.child[name], kinds[name])[pairs.rows[some]] for name in link.learned}
    return tuple(sorted(own, key=lambda name: -information(own[name], known, pairs.rng)))


def _coarse_columns(link: Link, pairs: Pairs, path: tuple[int, ...]) -> Iterator[tuple[str, np.ndarray]]:
    """Of the child or one of its owners, with a code for each child."""
    table, rows = pairs.database.end(link.table, path), pairs.follow(path)
    for name, kind in pairs.study.kinds(table).items():
        if kind in TRAIT_KINDS and (path or name not in link.copies):
            yield name, at_rows(coarse(pairs.database.frames[table][name], kind), rows, 0)


def _most_alike(columns: dict[str, np.ndarray], pairs: Pairs) -> list[str]:
    """The child's columns in which two children of one parent agree most, by Cohen's kappa."""
    order = np.lexsort((pairs.rng.random(len(pairs.parents)), pairs.parents))
    siblings, kappas = np.flatnonzero(np.diff(pairs.parents[order]) == 0), {}
    for name, codes in columns.items() if len(siblings) >= EVIDENCE else ():
        first, second = codes[order[siblings]], codes[order[siblings + 1]]
        by_chance = np.mean(first == pairs.rng.permutation(second))
        kappas[name] = (np.mean(first == second) - by_chance) / max(1 - by_chance, _LEAST_LIKENESS)
    best = sorted(kappas, key=lambda name: -kappas[name])[:_MOST_SUMMARIES]
    return [name for name in best if abs(kappas[name]) >= _LEAST_LIKENESS]


def _usual(pairs: Pairs, cells: np.ndarray) -> np.ndarray:
    """For each parent, the bin of its children's mean number or their commonest code: no real value."""
    parents = range(len(pairs.parent))
    if cells.dtype.kind == "f":
        return binned(pd.Series(cells).groupby(pairs.parents).mean().reindex(parents).to_numpy())
    counts = pd.DataFrame({"parent": pairs.parents, "code": cells + 1}).value_counts().reset_index()
    return (
        counts.drop_duplicates("parent").set_index("parent")["code"].reindex(parents, fill_value=0).to_numpy()
    )
