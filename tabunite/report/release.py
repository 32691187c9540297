"""What became of each column: replaced, withheld, drawn anew, or released as it is. Read from the output."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from tabunite.evaluation import Evaluation, Part, full_name
from tabunite.metrics.tables import MISSING, AlignedColumn, Tables, label_counts
from tabunite.privacy.policy import SAFE

LEAKED = "Real personal values or ids"
RARE = f"Of those, held by under {SAFE.least_people} people"
LABELS, COPIED = "Labels released as they are", "Tables released as they are"
DRAWN, REPLACED = "Numbers and dates, tested for copies", "Replaced by made-up values"
WITHHELD, LEFT_OUT, UNSCORED = "Rare labels withheld", "Left out", "Only searched for names and ids"
_ORDER = (LEAKED, REPLACED, LEFT_OUT, WITHHELD, COPIED, LABELS, RARE, DRAWN, UNSCORED)


def release(evaluation: Evaluation) -> dict[str, list[tuple[str, str]]]:
    """Under each heading, the columns with a remark on each."""
    found = defaultdict(list, {COPIED: [(name, "") for name in evaluation.settings.get("lookups", ())]})
    for table, part in evaluation.parts.items():
        for heading, name, remark in _fates(part):
            found[heading].append((full_name(table, name), remark))
    return {heading: found[heading] for heading in _ORDER if found[heading]}


def _fates(part: Part) -> Iterator[tuple[str, str, str]]:
    tables, searched = part.tables, part.scores.details.get("personal_share", {})
    if not len(tables.synthetic):
        return
    for name, met in searched.items():
        if met["is_beyond_chance"]:
            yield (
                LEAKED,
                met["found_in"],
                f"{met['rows']:,} cells" + f" from {name}" * (name != met["found_in"]),
            )
    for column in tables.private:
        met = searched.get(column.name)
        if (tables.synthetic[column] == MISSING).all():
            yield LEFT_OUT, column.name, ""
        elif met is None:
            yield REPLACED, column.name, "row numbers, not tested" * (column.kind == "identifier")
        elif not (met["is_beyond_chance"] and met["found_in"] == column.name):
            yield (
                REPLACED,
                column.name,
                f"{met['rows']:,} equal real ones, which chance may explain" if met["rows"] else "",
            )
    known = {column.name for column in (*tables.private, *tables.extra)}
    absent = ("dropped", "missing from the synthetic table")
    yield from ((LEFT_OUT, x, "") for x, why in tables.left_out.items() if why in absent and x not in known)
    for column in tables.extra:
        if (tables.synthetic[column] != MISSING).any():
            yield UNSCORED, column.name, tables.left_out[column.name]
    for column in tables.columns:
        yield from [(DRAWN, column.name, "")] if column.numeric else _labels(column, tables)


def _labels(column: AlignedColumn, tables: Tables) -> Iterator[tuple[str, str, str]]:
    holders = tables.train.holders(tables.train[column], column.label_count)[MISSING + 1 :]
    is_out = label_counts(column, tables.synthetic)[MISSING + 1 :] > 0
    is_rare = (holders > 0) & (holders < SAFE.least_people)
    counts = {LABELS: (holders > 0) & is_out, RARE: is_rare & is_out, WITHHELD: is_rare & ~is_out}
    yield from ((heading, column.name, f"{np.sum(x):,}") for heading, x in counts.items() if x.any())
