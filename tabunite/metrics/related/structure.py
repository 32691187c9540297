"""Whether keys hold, and whether parents have children like the real ones."""

import math
from dataclasses import replace

import numpy as np

from tabunite.metrics.fidelity.marginals import TREND_ROWS, kolmogorov_smirnov, pair_errors
from tabunite.metrics.related.database import Database, Side, link_name
from tabunite.metrics.results import Gated, NotScorableError, Scores
from tabunite.metrics.tables import AlignedColumn, Rows, choose
from tabunite.schema.keys.families import Link
from tabunite.schema.keys.matching import EMPTY, ORPHAN, repeats


def score_orphans(database: Database, scores: Scores, rng: np.random.Generator) -> None:
    """Where the real tables have no orphan, one is too many."""
    if not database.train.families.parents:
        raise NotScorableError("no table refers to another")
    found, scores.details["orphan_share"] = {}, {}
    for link in database.train.families.parents:
        (real, real_keys), (made, made_keys) = (
            _orphans(side, link) for side in (database.train, database.synthetic)
        )
        ideal, share = (each.sum() / max(len(each), 1) for each in (real, made))
        # The rows of one missing parent are orphans together, so it is the keys that count.
        noise = math.sqrt(ideal * (1 - ideal) * (1 / real_keys + 1 / made_keys))
        found[link_name(link)] = Gated(share, ideal, noise)
        detail = {"rows": int(made.sum()), "share": float(share), "ideal": float(ideal)}
        scores.details["orphan_share"][link_name(link)] = detail
    scores.add_worst("orphan_share", found)


def _orphans(side: Side, link: Link) -> tuple[np.ndarray, int]:
    """Which filled references match no row, and how many different ones there are."""
    rows, codes = side.families.parents[link], side.keys[link[0], link[1].columns]
    return rows[rows != EMPTY] == ORPHAN, max(int(np.sum(codes >= 0)) - repeats(codes), 1)


def score_duplicates(database: Database, scores: Scores, rng: np.random.Generator) -> None:
    """Rows that repeat a unique key or lack their primary key, beyond the real tables' own."""
    found = {}
    for name, keys in database.graph.tables.items():
        for columns in filter(None, dict.fromkeys([keys.key, *keys.unique])):
            real, made = (
                repeats(codes) + int(np.sum(codes < 0) if columns == keys.key else 0)
                for codes in (side.keys[name, columns] for side in (database.train, database.synthetic))
            )
            ideal = real * database.synthetic.size(name) / max(database.train.size(name), 1)
            found[f"{name}.{'+'.join(columns)}"] = Gated(made, ideal, math.sqrt(2 * ideal))
    if not found:
        raise NotScorableError("no table has a key")
    scores.add_worst("duplicate_keys", found)
    scores.details["duplicate_keys"] = {name: int(each.value) for name, each in found.items()}


def score_children(database: Database, scores: Scores, rng: np.random.Generator) -> None:
    found = {
        link_name(link): {
            "distance": kolmogorov_smirnov(database.train.counts(link), database.synthetic.counts(link)),
            "parents": parents,
        }
        for link in database.links
        if (parents := database.train.size(link[1].table))
    }
    if not found:
        raise NotScorableError("no table refers to another that is no lookup")
    scores.metrics["children_distance"] = max(each["distance"] for each in found.values())
    scores.details["children_distance"] = found


def score_key_trends(database: Database, scores: Scores, rng: np.random.Generator) -> None:
    """The trend error of each pair of a parent's column and its child's. The worst reference counts."""
    found: dict[str, dict] = {}
    for link in database.links:
        (columns, real), (_, made) = (
            joined(database, side, link, rng) for side in (database.train, database.synthetic)
        )
        own = len(database.columns(link[0]))
        if 0 < own < len(columns) and len(real) and len(made):
            errors = pair_errors(columns, real, made, shared_bins=True)[:own, own:]
            pairs = [
                {"columns": [columns[i].name, columns[own + j].name], "shared_bins": float(error)}
                for (i, j), error in np.ndenumerate(errors)
                if not np.isnan(error)
            ]
            if pairs:
                found[link_name(link)] = {"error": float(np.nanmean(errors)), "pairs": pairs}
    if not found:
        raise NotScorableError("no parent and child both have columns to compare")
    scores.metrics["key_trend_error"] = max(each["error"] for each in found.values())
    scores.details["key_trend_error"] = found


def joined(
    database: Database, side: Side, link: Link, rng: np.random.Generator
) -> tuple[list[AlignedColumn], Rows]:
    """Children beside their parents. The child's columns come first, and each is named with its table."""
    (child, reference), parents = link, side.families.parents[link]
    index = np.flatnonzero(parents >= 0)
    index = index[choose(len(index), TREND_ROWS, rng)]
    above = reference.table if reference.table != child else "+".join(reference.columns)
    values = {
        replace(column, name=f"{name}.{column.name}"): side.rows[table][column][rows]
        for name, table, rows in ((child, child, index), (above, reference.table, parents[index]))
        for column in database.columns(table)
    }
    people = side.rows[child].people
    cells = {column.name: each for column, each in values.items()} or {"": index}
    return list(values), Rows(cells, None if people is None else people[index])
