import numpy as np
import pytest

from tabunite.metrics import neighbours
from tabunite.metrics.distance import MetricSpace
from tabunite.metrics.tables import AlignedColumn, Rows

SHAPES = {
    "numbers only": (3, []),
    "labels only": (0, [3, 4, 9, 30]),
    "mixed": (2, [2, 5, 12, 40]),
    "thousands of labels": (2, [5000, 3]),
    "too wide for trees": (20, [4] * 18),
}


def table(numbers, labels, rows, rng, spread=1):
    values = {f"n{index}": rng.exponential(spread, rows).round(2) for index in range(numbers)}
    if numbers:
        values["n0"][rng.random(rows) < 0.1] = np.nan
    values |= {
        f"c{index}": rng.integers(0, count, rows).astype(np.int16) for index, count in enumerate(labels)
    }
    return Rows(values)


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize(("numbers", "labels"), SHAPES.values(), ids=SHAPES)
def test_search_is_exact_across_blocks_and_tiles(numbers, labels, power, monkeypatch):
    for name, value in {
        "_BLOCK_ROWS": 250,
        "_TILE": (64, 100),
        "_TREE_WORTH": 1,
        "_TREE_PAIRS": 1,
        "_TREE_PLACES": 2,
        "_PAIRS_AT_ONCE": 500,
    }.items():
        monkeypatch.setattr(neighbours, name, value)
    rng = np.random.default_rng(0)
    columns = [AlignedColumn(f"n{index}", "number") for index in range(numbers)]
    columns += [
        AlignedColumn(f"c{index}", "category", np.arange(count)) for index, count in enumerate(labels)
    ]
    searched = table(numbers, labels, 600, rng).take(rng.integers(0, 600, 600))  # with twins
    space = MetricSpace(columns, searched)
    theirs, ours = space.place(searched), space.place(table(numbers, labels, 200, rng, spread=4))
    search = neighbours.Neighbours(space, searched, power)

    def all_costs(points):
        return np.array([points[[row]].costs(theirs, power) for row in range(len(points))])

    found = search.find(ours)
    np.testing.assert_allclose(found.cost, all_costs(ours).min(axis=1))
    np.testing.assert_allclose(ours.costs(theirs[found.row], power), found.cost)
    second = np.sort(all_costs(ours)[:, search.distinct], axis=1)[:, 1]
    np.testing.assert_allclose(search.find(ours, search.owners[found.row]).cost, second)
    others = search.find(theirs, search.itself(np.arange(len(theirs))))
    np.testing.assert_allclose(others.cost, np.sort(all_costs(theirs), axis=1)[:, 1])
    people = np.argsort(np.argsort(theirs.costs(theirs[[0]], power))) // 5  # whose rows lie close together
    search = neighbours.Neighbours(space, Rows(searched.values, people), power)
    strangers = np.where(people[:, None] == people, np.inf, all_costs(theirs))
    np.testing.assert_allclose(search.find(theirs, people).cost, strangers.min(axis=1))


@pytest.mark.parametrize("power", [1, 2])
def test_few_pairs_are_measured_even_when_rows_skip_themselves(power, monkeypatch):
    measured, offer = [], neighbours._Search.offer
    monkeypatch.setattr(
        neighbours._Search, "offer", lambda *given: measured.append(len(given[1])) or offer(*given)
    )
    rows = table(20, [], 1000, np.random.default_rng(0))
    space = MetricSpace([AlignedColumn(name, "number") for name in rows.values], rows)
    neighbours.Neighbours(space, rows, power).find(space.place(rows), np.arange(1000))
    assert sum(measured) < 1000**2 / 10
