import pandas as pd

from tabunite.metrics.alignment import align
from tabunite.metrics.scoring import score_tables
from tabunite.settings import TableSettings
from tests.cells.examples import STRUCTURED, dose, event, table


def visits(seed):
    frame = table(STRUCTURED["point"][1], seed=seed)
    frame["dose"] = table(
        lambda r: dose(r) if r.random() < 0.9 else f"{r.integers(999)} {''.join(r.choice(list('qxzw'), 5))}",
        seed=seed + 10,
    )["cell"]
    return frame.assign(event=table(event, seed=seed + 20)["cell"])


def aligned(synthetic, **keys):
    return align(visits(0), synthetic, visits(1), TableSettings(**keys))


def test_structured_columns_are_scored_by_their_parts():
    tables = aligned(visits(2), kinds={"cell": "structured"}, target="event.os")
    assert {"cell.1", "cell.2", "dose.form", "dose.mg", "event.tags.Red"} <= {x.name for x in tables.columns}
    assert not tables.left_out and not tables.missing


def test_honest_cells_score_well_and_shifted_or_scrambled_ones_badly(look_alike):
    def scores(synthetic):
        tables = align(visits(0)[["cell", "dose"]], synthetic[["cell", "dose"]], None, TableSettings())
        return score_tables(tables, ["shape_error", "missing_error"]).metrics

    honest = look_alike(visits(0))
    shifted = honest.assign(cell=honest["cell"].str.replace("(41.", "(45."))
    scrambled = honest.assign(cell=pd.Series([text[::-1] for text in honest["cell"]]))
    assert scores(honest)["shape_error"] < 10 and scores(honest)["missing_error"] < 3
    assert scores(shifted)["shape_error"] > 20 and scores(scrambled)["missing_error"] > 20
