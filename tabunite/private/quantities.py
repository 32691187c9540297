"""What is modelled of each column, and what the settings make public of it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.columns.datetimes import DAY
from tabunite.columns.kinds import FAKE_KINDS
from tabunite.errors import TabUniteError
from tabunite.fakes.column import FakeColumn
from tabunite.privacy.ledger import Ledger
from tabunite.private import cells
from tabunite.private.budget import Budget
from tabunite.private.domain import Found, Quantity, find_bins, find_frequent
from tabunite.private.kinds import Vote
from tabunite.private.reading import NOT_NAMES
from tabunite.rules.codes import HAS_CODES
from tabunite.settings import Settings

_MOST_LISTED = 5_000


def parts_of(name: str) -> list[str]:
    """What the ledger calls a column's modelled values, its time of day and its weekday."""
    return [f"\0{part} {name}" for part in ("own", "time", "weekday")]


def find_domain(
    budget: Budget, votes: Mapping[str, Vote], settings: Settings, delta_share: float
) -> dict[str, Found]:
    quantities: dict[str, Quantity] = {}
    for vote in votes.values():
        quantities |= (
            _amounts(budget.ledger, vote, settings)
            if vote.is_amount
            else _labels(budget.ledger, vote, settings)
        )
    find_frequent(budget, quantities, delta_share)
    labels = {
        name: quantities[parts_of(name)[0]].labels for name, vote in votes.items() if not vote.is_amount
    }
    # A column of ticks is often named after its only label. One of several labels is named after none.
    if any(name in each and len(each) > 1 for name, each in labels.items()) and not settings.public_names:
        raise TabUniteError(NOT_NAMES)
    return find_bins(budget, quantities)


def _labels(ledger: Ledger, vote: Vote, settings: Settings) -> dict[str, Quantity]:
    own, listed, is_closed = parts_of(vote.name)[0], settings.labels.get(vote.name), False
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
    own, time, weekday = parts_of(vote.name)
    step = DAY if vote.pattern else vote.step

    def in_steps(values: np.ndarray) -> np.ndarray:
        return values // DAY if vote.pattern else np.rint(values / step) if step else values

    ends, codes = _stated(vote, settings.ranges.get(vote.name, [])), codes_of(vote, settings)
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


def codes_of(vote: Vote, settings: Settings) -> np.ndarray:
    stated = (text.strip().rpartition(HAS_CODES) for text in settings.rules)
    return _stated(
        vote,
        [x for name, _, codes in stated if name == vote.name for x in codes.replace(", ", "|").split("|")],
    )
