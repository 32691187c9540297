"""Whether the real graph of keys comes out again, under whatever keys and cells.

Each row gets a colour that says how the graph looks round it (Weisfeiler and Leman's refinement). A row
whose colour no other real row has can be found again by anyone who knows its neighbourhood.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabunite.metrics.related.database import Database, Side
from tabunite.metrics.results import Gated, NotScorableError, Scores, share_noise
from tabunite.rowhash import hash_rows
from tabunite.schema.keys.families import Link

_DEPTHS = (2, 4, 6)  # steps along keys; a table that links two others takes two
_FEWEST_SINGULAR = 10


def score_graph_reuse(database: Database, scores: Scores, rng: np.random.Generator) -> None:
    """The whole graph is tested, and also each table's own references, in case only those were reused."""
    by_table = {child: [link for link in database.links if link[0] == child] for child, _ in database.links}
    graphs = [each for each in by_table.values() if len(each) > 1 or each[0][0] == each[0][1].table]
    if database.links not in graphs:
        graphs.append(database.links)
    sides = (database.train, database.synthetic, database.synthetic.shuffled(rng))
    found: list[Gated] = []
    for links in graphs:
        for real, made, rewired in zip(*(_colours(side, links) for side in sides), strict=True):
            found += filter(None, (_reuse(real[table], made[table], rewired[table]) for table in real))
    if not found:
        raise NotScorableError("the keys have no shape beyond each parent's number of children")
    scores.add_gated("graph_reuse", *max(found, key=Gated.excess))


def _colours(side: Side, links: list[Link]) -> Iterator[dict[str, np.ndarray]]:
    tables = dict.fromkeys(name for child, reference in links for name in (child, reference.table))
    colours = {name: np.ones(side.size(name), np.uint64) for name in tables}
    for depth in range(1, max(_DEPTHS) + 1):
        seen = {name: [each] for name, each in colours.items()}
        for link in links:
            child, parent, rows = link[0], link[1].table, side.families.parents[link]
            seen[child].append(np.append(colours[parent], np.zeros(2, np.uint64))[rows])
            children = np.zeros(side.size(parent) + 2, np.uint64)
            np.add.at(children, rows, colours[child])
            seen[parent].append(children[:-2])
        # 53 bits of each, which the hash's floats keep.
        colours = {
            name: hash_rows([each % np.uint64(2**53) for each in parts]) for name, parts in seen.items()
        }
        if depth in _DEPTHS:
            yield {reference.table: colours[reference.table] for _, reference in links}


def _reuse(real: np.ndarray, made: np.ndarray, rewired: np.ndarray) -> Gated | None:
    """The share of the singular real rows that come out, of those that numbers of children do not explain."""
    holders = pd.Series(real).value_counts()
    singular = holders.index[holders == 1]
    telling = singular[~singular.isin(rewired)]
    is_explained = len(telling) < len(singular) / 2 or np.isin(made, rewired).all()
    if len(telling) < _FEWEST_SINGULAR or is_explained:
        return None
    # Good-Turing: a fresh row meets a singular one as often as a real row has exactly one twin.
    ideal = -np.expm1(-2 * np.sum(holders == 2) * len(made) / len(real) / len(singular))
    return Gated(telling.isin(made).mean(), ideal, share_noise(ideal, len(telling), len(singular)))
