import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tabunite.errors import TabUniteError
from tabunite.metrics.gate import check_gate
from tabunite.metrics.registry import PRIVACY_METRICS
from tabunite.metrics.scoring import score
from tests.metrics.customers import customers, noisy, with_identity

REAL, FRESH, HOLDOUT = (with_identity(customers(800, seed), seed) for seed in (1, 2, 3))
LABELS = ["plan", "region", "churned"]


def failed(*tables, thresholds=None):
    metrics = score(*tables, only=[*PRIVACY_METRICS, "invalid_share"]).metrics
    return {check.name for check in check_gate(metrics, thresholds) if not check.passed}


COPIES = {
    "verbatim": REAL,
    "slight noise": with_identity(noisy(REAL, 0.01), 9),
    "new ids": with_identity(REAL, 9),
    "a fifth of the rows": with_identity(pd.concat([REAL[:160], FRESH[160:]]), 9),
}


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_copies_fail_with_and_without_a_holdout(copy):
    assert failed(REAL, copy, HOLDOUT) == {"no_copying", "no_leak"}
    assert "no_copying" in failed(REAL, copy)


@pytest.mark.parametrize("columns", [list(REAL), LABELS, ["age", "plan"], ["spend"]], ids="-".join)
@pytest.mark.parametrize("sizes", [(30, 30, 10), (300, 60, 900), (200, 2000, 40)])
def test_real_rows_pass_however_few_or_repetitive(columns, sizes):
    for seed in range(0, 9, 3):
        real, fresh, holdout = (
            with_identity(customers(rows, seed + index), index)[columns] for index, rows in enumerate(sizes)
        )
        assert failed(real, fresh, holdout) == failed(real, fresh) == set()


def test_the_holdout_itself_passes():
    assert failed(REAL, HOLDOUT, HOLDOUT) == set()


@pytest.mark.parametrize(
    "real", [REAL[LABELS], pd.concat([REAL, REAL]), REAL[:25]], ids=["labels", "doubled", "tiny"]
)
def test_a_copy_fails_even_where_rows_repeat_or_are_few(real):
    assert "no_copying" in failed(real, real.sample(frac=1, random_state=0))


@pytest.mark.parametrize(
    ("column", "value"),
    [("plan", "platinum"), ("age", -1), ("age", 30.5), ("spend", None), ("spend", "lots")],
)
def test_a_few_invalid_cells_in_one_column_fail(column, value):
    broken = FRESH.assign(**{column: [value] * 32 + FRESH[column][32:].tolist()})
    assert failed(REAL, broken) == {"valid_values"}


def test_one_real_address_is_a_leak():
    assert failed(REAL, FRESH.assign(email=[REAL.email[5], *FRESH.email[1:]])) == {"no_leak"}


def test_addresses_that_recur_among_real_rows_are_counted_and_deny_a_clean_pass():
    real, fresh, holdout = (
        each.assign(email=REAL.email[:50].tolist() * 16) for each in (REAL, FRESH, HOLDOUT)
    )
    no_leak = check_gate(score(real, fresh, holdout, only=PRIVACY_METRICS).metrics)[2]
    assert not no_leak.complete
    assert "800 cells hold real contacts" in no_leak.detail


def test_names_may_coincide_as_often_as_real_ones_do():
    syllables = ["Al", "Ber", "Cor", "Dan", "El", "Fin", "Gar", "Hol", "Is", "Jor", "Kel", "Lum"]
    parts = np.random.default_rng(0).choice(syllables, (2, 800, 3))
    real, fresh = (
        frame.assign(last_name=["".join(each).title() for each in names])
        for frame, names in zip((REAL, FRESH), parts, strict=True)
    )
    assert fresh.last_name.isin(real.last_name).mean() > 0.2
    assert failed(real, fresh) == set()
    assert failed(real, fresh.assign(last_name=real.last_name)) == {"no_leak"}


def test_thresholds_move_the_limit():
    metrics = {"copied_share": 0.2, "copied_share_ideal": 0.1, "copied_share_noise": 0.01}
    assert not check_gate(metrics)[1].passed
    assert check_gate(metrics, {"copied_share": 0.07})[1].passed
    for thresholds in ({"copied": 0.1}, {"copied_share": -1}, {"copied_share": float("nan")}):
        with pytest.raises(TabUniteError):
            check_gate(metrics, thresholds)


def test_an_untested_check_says_so():
    assert [(check.name, check.complete) for check in check_gate({"invalid_share": 0.0})] == [
        ("valid_values", True),
        ("no_copying", False),
        ("no_leak", False),
    ]


def test_the_gate_imports_nothing_heavy():
    program = "import sys, tabunite.metrics.gate, tabunite.cli.evaluate; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_labels_that_form_a_key_do_not_make_honest_rows_near_copies():
    rng = np.random.default_rng(0)
    keys = pd.MultiIndex.from_product([range(60), range(40)], names=["shop", "week"]).to_frame(index=False)
    real, fresh = (keys.assign(**{name: rng.normal(size=len(keys)) for name in "abcd"}) for _ in range(2))
    noisy = real.assign(**{name: real[name] + rng.normal(0, 0.03, len(real)) for name in "abcd"})
    kinds = {"shop": "category", "week": "category"}
    honest, copy = (
        score(real, each, kinds=kinds, only=["near_copy_share"]).metrics for each in (fresh, noisy)
    )
    assert all(check.passed for check in check_gate(honest))
    assert not all(check.passed for check in check_gate(copy))
