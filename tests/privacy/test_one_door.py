"""Fitting stores nothing about real values except what the statistics answered.

A table is fitted and the answers are recorded. Then a second table, of the same build but with no value in
common, is fitted on those answers. Whatever was stored from the rows themselves would now differ.
"""

import json
from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tabunite.bundle import Bundle
from tabunite.cells.dates import find_dates
from tabunite.cells.distinct import Candidate, Distinct
from tabunite.cells.nested import find_nested
from tabunite.cells.quantities import find_quantities
from tabunite.cells.ticks import find_separated
from tabunite.columns.numbers import NumberColumn
from tabunite.models.registry import ENCODINGS, ModelSpec
from tabunite.privacy.policy import SAFE
from tabunite.privacy.statistics import Statistics
from tabunite.rules import order
from tabunite.rules.base import Rule
from tabunite.schema import fitting
from tabunite.schema.table import TAGS
from tabunite.settings import TableSettings

ANSWERS = [name for name, member in vars(Statistics).items() if callable(member) and name[0] != "_"]
ANSWERS = [name for name in ANSWERS if name not in ("exact", "is_shared", "people_in", "holders")]


def orders(twin):
    rng, rows = np.random.default_rng(0), 600
    town, kind, mark = rng.integers(0, 12, rows), rng.integers(0, 6, rows), "xy"[twin]
    net = (rng.uniform(5, 500, rows).round(2) + twin / 1000).round(3)
    start = pd.Timestamp("2020-01-06") + pd.to_timedelta(rng.integers(0, 600, rows) + 7000 * twin, "D")
    return pd.DataFrame(
        {
            "order": [f"{mark}-{number + 50_000 * twin:06}" for number in rng.permutation(rows)],
            "comment": [
                f"The parcel {'only ' * twin}came {days} days late and was wet." for days in range(rows)
            ],
            "name": [
                f"{('Mr. John', 'Dr. Jürgen')[twin]} {('Smith', 'Weber')[twin]}{'aeiou'[each % 5]}"
                for each in town
            ],
            "town": [f"{mark}{each:02}" for each in town],
            "county": [f"{mark}{each % 4}" for each in town],
            "kind": [f"{mark}{each}" for each in kind],
            "box": [f"{mark}{each % 6}" for each in kind + rng.integers(0, 2, rows)],
            "net": net,
            "gross": (net * (2 + twin) + 7 + twin).round(3),
            "band": np.where(net < 200 + 100 * twin, f"{mark} cheap", f"{mark} dear"),
            "start": start,
            "end": start + pd.to_timedelta(rng.integers(1, 20, rows) * (1 + twin), "D"),
            "bytes": 2**60 * (1 + twin) + rng.integers(0, 10**6, rows),
        }
    )


def survey(twin):
    rng, rows, mark = np.random.default_rng(0), 600, "xy"[twin]
    age, price, off = (
        rng.integers(0, 80, rows),
        rng.uniform(5, 50, rows).round(2),
        rng.integers(0, 4, rows) / 8,
    )
    count, has_car = rng.integers(1, 9, rows), rng.random(rows) < 0.6
    ranks = np.argsort(rng.random((rows, 3))) + 1 + 3 * twin
    return pd.DataFrame(
        {
            "age": age + 10 * twin,
            "marital": [mark + each for each in np.where(age < 18, "a", rng.choice(list("abc"), rows))],
            "income": np.where(rng.random(rows) < 0.1, -9 + twin, rng.integers(900, 5000, rows) + twin),
            "price": price + 100 * twin,
            "count": count,
            "off": off,
            "total": ((1.19 + twin) * (price + 100 * twin) * count * (1 - off)).round(2),
            "seats": np.where(has_car, rng.normal(500 + twin, 9, rows), np.nan),
            "miles": np.where(has_car, rng.normal(9000 + twin, 90, rows), np.nan),
            **{f"rank {at}": ranks[:, at] for at in range(3)},
            "asked": (asked := rng.integers(100, 900, rows) + 1000 * twin),
            "paid": np.where(rng.random(rows) < 0.5, asked, rng.permutation(asked)),
        }
    )


def modelled(twin):
    rng = np.random.default_rng(0)
    amount = np.where(rng.random(600) < 0.3, 0, rng.lognormal(size=600))
    numbers = pd.DataFrame({"amount": amount, "rooms": rng.integers(1, 5, 600)}) * (1 + twin) + 100.0 * twin
    return numbers.mask(rng.random((600, 2)) < 0.1).assign(side=pd.Categorical(rng.choice(["a", "b"], 600)))


def stored_twice(fit, monkeypatch):
    """What is stored of the first table, and of the second when it is given the first one's answers."""
    answers = {name: [] for name in ANSWERS}

    def recording(name):
        ask = getattr(Statistics, name)

        def answer(*question, **options):
            before = {each: len(given) for each, given in answers.items()}
            found = ask(*question, **options)
            for each, given in answers.items():  # what it asked of itself on the way
                del given[before[each] :]
            answers[name].append(found)
            return found

        return answer

    def replaying(name):
        return lambda *_, **__: answers[name].pop(0)

    stored = []
    for twin, door in enumerate((recording, replaying)):
        with monkeypatch.context() as patch:
            for name in ANSWERS:
                patch.setattr(Statistics, name, door(name))
            bundle = fit(twin).to_bundle()
        stored.append(
            json.dumps([bundle.meta, {key: array.tolist() for key, array in bundle.arrays.items()}])
        )
    return stored


def schema_of(twin):
    return fitting.fit_schema(orders(twin), TableSettings(), SAFE)[0]


def test_a_schema_and_its_rules_come_from_the_statistics(monkeypatch):
    rules = schema_of(0).rules
    assert {type(rule).__name__ for rule in rules} == {"Formula", "Lookup", "Order", "Combinations"}
    assert any(getattr(rule, "banded", False) for rule in rules) and schema_of(0).gaps
    first, second = stored_twice(schema_of, monkeypatch)
    assert first == second


def test_so_do_the_other_families_of_rules(monkeypatch):
    def fit(twin):
        return fitting.fit_schema(survey(twin), TableSettings(), SAFE)[0]

    sorts = {type(rule) for rule in (*fit(0).rules, *schema_of(0).rules)}
    assert sorts == {sort for sort in TAGS.values() if issubclass(sort, Rule)}
    first, second = stored_twice(fit, monkeypatch)
    assert first == second


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_an_encoder_comes_from_the_statistics(encoding, monkeypatch):
    encoder_class = ModelSpec("", encoding).encoder_class()
    first, second = stored_twice(
        lambda twin: encoder_class.fit(modelled(twin), Statistics(SAFE)), monkeypatch
    )
    assert first == second


def structured(twin):
    """The twins share their forms, but no decimals, date order, separator, order of options or key."""
    rng, mark = np.random.default_rng(0), "xy"[twin]
    amounts, days = rng.integers(100, 900, 300) * (1 + twin), rng.integers(0, 600, 300) + 7000 * twin
    spellings = rng.choice(["%Y-%m-%d", ["%d/%m/%Y", "%m/%d/%Y"][twin]], 300)
    ticks = [[each for each in "abcdefgh" if rng.random() < 0.4] or ["a"] for _ in range(300)]
    return pd.DataFrame(
        {
            "dose": [f"{each / 7:.{1 + twin}f} to {each} mg" for each in amounts],
            "day": [
                f"{pd.Timestamp(day, unit='D'):{each}}" for day, each in zip(days, spellings, strict=True)
            ],
            "ticks": [";|"[twin].join(sorted(each, reverse=bool(twin))) for each in ticks],
            "record": [json.dumps({mark: int(each), mark * 2: mark}) for each in rng.permutation(amounts)],
        }
    )


def test_what_is_stored_of_a_structure_comes_from_the_statistics(monkeypatch):
    def structures_of(twin):
        frame, finders = structured(twin), (find_quantities, find_dates, find_separated, find_nested)
        candidates = [Candidate(name, Distinct.of(frame[name]), None, Statistics(SAFE)) for name in frame]
        found = [asdict(find(each)) for find, each in zip(finders, candidates, strict=True)]
        return SimpleNamespace(to_bundle=lambda: Bundle({"structures": found}))

    first, second = stored_twice(structures_of, monkeypatch)
    assert first == second


def test_a_column_that_reads_its_own_maximum_is_caught(monkeypatch):
    fit_range = NumberColumn._fit_range

    def leaky(self, values, statistics):
        return replace(fit_range(self, values, statistics), withheld=int(np.nanmax(values)))

    monkeypatch.setattr(NumberColumn, "_fit_range", leaky)
    first, second = stored_twice(schema_of, monkeypatch)
    assert first != second


def test_a_rule_that_reads_its_own_range_is_caught(monkeypatch):
    make_order = order.make_order

    def leaky(names, evidence):
        gaps = evidence.values[names[1]] - evidence.values[names[0]]
        return replace(make_order(names, evidence), gap=[gaps.min(), gaps.max()])

    monkeypatch.setattr(order, "make_order", leaky)
    first, second = stored_twice(schema_of, monkeypatch)
    assert first != second
