import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from tabunite.related.links.degrees import bunch, calibrate, stretch
from tabunite.related.links.matching import Limits, Matching, Sides, pair_nearest
from tests.related.links.databases import has_cycle

quick = settings(max_examples=30, derandomize=True, deadline=None, database=None)
seeds, sizes = st.integers(0, 10**6), st.integers(0, 40)


@quick
@given(seeds, sizes, sizes)
def test_pairing_agrees_with_taking_the_nearest_free_parent_child_by_child(seed, children, parents):
    rng = np.random.default_rng(seed)
    blocks = Sides(rng.integers(3, size=children), rng.integers(3, size=parents))
    values = Sides(rng.random(children), rng.random(parents))
    expected = {}
    for child in np.argsort(values.child):
        fits = (blocks.parent == blocks.child[child]) & (values.parent <= values.child[child])
        if free := set(np.flatnonzero(fits)) - set(expected.values()):
            expected[child] = max(free, key=lambda parent: values.parent[parent])
    assert dict(zip(*pair_nearest(blocks, values), strict=True)) == expected


@quick
@given(seeds, st.integers(1, 300), st.sampled_from([None, 1, 6]))
def test_degrees_add_up_to_each_blocks_demand(seed, parents, most):
    rng = np.random.default_rng(seed)
    blocks, drawn = rng.integers(4, size=parents), rng.poisson(2, parents).clip(0, most)
    demand = (np.bincount(blocks, minlength=4) * rng.uniform(0, (most or 8) / 2, 4)).astype(int)
    degrees = stretch(drawn, blocks, demand, most, np.ones(parents), rng)
    assert degrees.min() >= 0 and degrees.max() <= (most or np.inf)
    assert np.bincount(blocks, degrees, 4).tolist() == demand.tolist()


def test_a_small_difference_is_taken_up_by_the_large_degrees(rng):
    drawn = rng.zipf(2, 5000).clip(0, 200)
    for factor in (0.9, 1.1):
        degrees = stretch(
            drawn, np.zeros(5000, int), np.array([int(factor * drawn.sum())]), None, np.ones(5000), rng
        )
        assert abs(np.mean(degrees <= 1) - np.mean(drawn <= 1)) < 0.01


def test_many_small_blocks_leave_each_degree_about_as_common(rng):
    drawn, blocks = rng.choice(3, 6000, p=[0.05, 0.9, 0.05]), np.arange(6000) // 20
    demand = np.bincount(blocks, drawn).astype(int) + rng.integers(-2, 3, 300)
    degrees = stretch(drawn, blocks, demand, None, np.ones(6000), rng)
    assert (np.bincount(blocks, degrees) == demand).all() and ks_2samp(degrees, drawn).statistic < 0.015


def test_calibration_moves_the_parents_that_give_and_keeps_the_tail(rng):
    drawn, give = (
        np.repeat([0, 1, 1, 9], [100, 400, 400, 100]),
        np.repeat([1, 1, 1e-4, 1], [100, 400, 400, 100]),
    )
    degrees = calibrate(drawn, [0.2, 0.7], give, rng)
    assert (
        np.bincount(degrees)[[0, 1, 9]].tolist() == [200, 700, 100] and (degrees[500:] == drawn[500:]).all()
    )


def test_bunches_have_the_sizes_that_their_rows_ask_for(rng):
    owners, times = np.repeat([0, 0, 1, 1, 1], [4, 1, 3, 3, 1]), np.repeat([4, 1, 3, 3, 1], [4, 1, 3, 3, 1])
    firsts = bunch(owners, times, np.zeros(12), rng)
    assert (np.bincount(firsts)[firsts] == times).all() and (owners[firsts] == owners).all()


@quick
@given(seeds, st.integers(2, 30), st.integers(0, 120))
def test_no_way_of_matching_breaks_a_limit(seed, nodes, edges):
    rng = np.random.default_rng(seed)
    starts, rows, group = rng.integers(nodes, size=edges), np.arange(nodes), rng.integers(2, size=nodes)
    moments = Sides(rng.random(edges) + 0.5, rng.random(nodes))
    limits = Limits([], [Sides(starts, rows)], [moments], [], starts, True, rng.integers(3, size=nodes))
    traits = [Sides(rng.integers(3, size=edges), rng.integers(3, size=nodes))]
    matching, children = Matching(Sides(group[starts], group), traits, None, limits, rng), np.arange(edges)
    capacities = rng.integers(5, size=nodes)
    matching.by_swapping(children, matching.in_blocks(children, capacities))
    assert (matching.degrees() <= capacities).all()
    matching.by_search(children, np.ones(nodes))
    linked = matching.chosen >= 0
    starts, ends = starts[linked], matching.chosen[linked]
    assert (group[starts] == group[ends]).all() and (moments.child[linked] >= moments.parent[ends]).all()
    assert not has_cycle(starts, ends) and len(set(zip(starts, ends, strict=True))) == len(ends)


def test_every_pair_is_found_once_where_all_are_needed(rng):
    students = np.repeat(np.arange(50), 20)
    limits = Limits(unique=[Sides(students, np.arange(20))])
    matching = Matching(Sides(np.zeros(1000), np.zeros(20)), [], None, limits, rng)
    matching.by_search(np.arange(1000), rng.pareto(1, 20) + 0.01)
    assert (matching.degrees() == 50).all()
