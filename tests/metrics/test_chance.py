"""Tables whose rows keep apart or are coarse, where honest rows meet real ones."""

import numpy as np
import pandas as pd
import pytest

from tabunite.metrics.gate import check_gate
from tabunite.metrics.scoring import score
from tests.metrics.customers import customers, noisy
from tests.metrics.patients import survey

COPYING = ["copied_share", "copied_people", "near_copy_share"]
GRID = pd.MultiIndex.from_product([list("abcdef"), range(25)], names=["shop", "day"]).to_frame(index=False)


def copying(*tables):
    return check_gate(score(*tables, only=COPYING, config={"person": False}).metrics)[1]


def in_line(cells):
    return pd.DataFrame({"a": cells, "b": 2 * cells + 1, "c": 100 - 3 * cells})


@pytest.mark.parametrize(
    "everyone",
    [GRID, GRID[GRID.day < 5], survey(200, 1).drop_duplicates(), in_line(np.arange(120) / 2)],
    ids=["grid", "small grid", "deduplicated", "collinear"],
)
def test_rows_drawn_with_no_knowledge_of_who_is_a_member_do_not_fail(everyone):
    for seed in range(4):
        held_out = everyone.sample(frac=0.3, random_state=seed)
        drawn = everyone.sample(1_000, replace=True, random_state=seed + 10)
        assert copying(everyone.drop(held_out.index), drawn, held_out).passed


@pytest.mark.parametrize("real", [GRID, in_line(np.arange(120) / 2)], ids=["grid", "collinear"])
def test_a_table_that_holds_every_possible_row_cannot_be_tested(real):
    assert copying(real, real.sample(frac=1, replace=True, random_state=0)).outcome == "not fully tested"


@pytest.mark.parametrize("columns", [["a"], ["a", "b", "c"]])
def test_a_copy_of_one_fine_number_still_fails(columns):
    real = in_line(np.random.default_rng(0).normal(50, 9, 200).round(4))[columns]
    assert not copying(real, real).passed


def test_chance_matches_that_could_hide_pasted_people_deny_a_pass():
    real, fresh = survey(2_000, 1), survey(2_000, 2)
    new = fresh[
        ~pd.MultiIndex.from_frame(fresh).isin(pd.MultiIndex.from_frame(real.drop_duplicates(keep=False)))
    ]
    pasted = pd.concat([new, real.drop_duplicates(keep=False)[:120]]).sample(frac=1, random_state=0)
    assert copying(real, new).outcome == "passed"
    assert copying(real, fresh).outcome == "not fully tested"
    assert "up to 120 of" in copying(real, pasted).detail


def test_pooling_catches_blurred_members_that_the_held_out_people_alone_do_not():
    real, held_out, fresh = customers(66, 1), customers(34, 2), customers(1_500, 3)
    blurred = pd.concat([noisy(real[:20].sample(900, replace=True, random_state=0), 0.1), fresh[900:]])
    honest, leak = (
        check_gate(score(real, each, held_out, only=["pooled_auc"]).metrics)[2] for each in (fresh, blurred)
    )
    assert honest.passed
    assert not leak.passed
    assert "calibrated" not in leak.detail
