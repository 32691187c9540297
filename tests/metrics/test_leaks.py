"""What the gate must catch in any tool's output, and what it must let through."""

import numpy as np
import pandas as pd
import pytest

from tabunite.metrics.gate import check_gate, worst
from tabunite.metrics.registry import PRIVACY_METRICS
from tabunite.metrics.scoring import score
from tests.metrics.customers import customers
from tests.metrics.patients import FIXED, patients, survey

REAL, FRESH, HOLDOUT = (patients(300, seed) for seed in (1, 2, 3))
VISITS, FRESH_VISITS, OUTSIDE_VISITS = (patients(120, seed, visits=6) for seed in (1, 2, 3))
PERSONAL = ["personal_share"]


def over_limit(*tables, only=PRIVACY_METRICS, **settings):
    checks = check_gate(score(*tables, only=only, config=settings).metrics)
    return "; ".join(check.detail for check in checks if not check.passed)


def outcome(*tables, **settings):
    return worst(
        check_gate(score(*tables, only=[*PRIVACY_METRICS, "invalid_share"], config=settings).metrics)
    )


LEAKS = {
    "ids": ("real identifiers", FRESH.assign(patient_id=REAL.patient_id)),
    "ids elsewhere": ("real identifiers", FRESH.assign(ref=REAL.patient_id.str.lower())),
    "another header": ("real personal values", FRESH.drop(columns="name").assign(Name=REAL.name)),
    "an extra column": ("real personal values", FRESH.assign(note=REAL.name)),
    "inside a text": ("real personal values", FRESH.assign(note="Rang " + REAL.name + ", no answer.")),
    "with a title": ("real personal values", FRESH.assign(name="Dr " + REAL.name)),
    "a column of labels": ("real personal values", FRESH.assign(diagnosis=REAL.name)),
    "capitals": ("real personal values", FRESH.assign(name=REAL.name.str.upper().str.replace(" ", "  "))),
    "surname first": (
        "real personal values",
        FRESH.assign(name=REAL.name.str.replace(r"(\w+) (\w+)", r"\2, \1", regex=True)),
    ),
}


@pytest.mark.parametrize(("finding", "synthetic"), LEAKS.values(), ids=LEAKS)
def test_real_values_are_found_wherever_and_however_they_are_written(finding, synthetic):
    assert finding in over_limit(REAL, synthetic, only=PERSONAL)


def test_a_dropped_column_is_still_looked_for():
    assert over_limit(REAL, FRESH.assign(name=REAL.name), only=PERSONAL, drop=["name"])


def test_ids_may_match_as_often_as_their_format_makes_them():
    rng = np.random.default_rng(0)
    real, fresh = (
        each.assign(patient_id=rng.choice(900, 300, replace=False) + 100) for each in (REAL, FRESH)
    )
    assert fresh.patient_id.isin(real.patient_id).mean() > 0.25
    assert outcome(real, fresh, HOLDOUT).outcome == "passed"
    assert "identifiers" in over_limit(real, fresh.assign(patient_id=real.patient_id), only=PERSONAL)


@pytest.mark.parametrize(
    ("first", "expected"), [(1, "passed"), (1_001, "not fully tested"), (73_412, "failed")]
)
def test_only_plain_row_numbers_go_unjudged(first, expected):
    real, fresh = (each.assign(patient_id=first + np.arange(300)) for each in (REAL, FRESH))
    assert outcome(real, fresh, HOLDOUT).outcome == expected


def test_stand_ins_may_match_by_chance():
    rng = np.random.default_rng(0)

    def addresses(frame):
        first, last = (
            rng.choice(words.unique()[:25], 300) for _, words in REAL.name.str.split(expand=True).items()
        )
        return frame.assign(
            email=pd.Series(first) + "." + last + rng.integers(9, 300, 300).astype(str) + "@example.com"
        )

    real, fresh = addresses(REAL), addresses(FRESH)
    fresh.loc[0, "email"] = real.email[7]
    assert real.email.is_unique
    assert not over_limit(real, fresh, only=PERSONAL)
    assert "addresses" in over_limit(
        real, fresh.assign(email=[*real.email[:12], *fresh.email[12:]]), only=PERSONAL
    )


@pytest.mark.parametrize(
    ("make", "rows", "shuffled"), [(survey, 600, True), (survey, 2_000, False), (customers, 80_000, True)]
)
def test_a_few_pasted_rows_are_told_from_chance_matches(make, rows, shuffled):
    real, fresh = make(rows, 1), make(rows, 2)
    pasted = pd.concat([fresh[120:], real[:120]])
    pasted = pasted.sample(frac=1, random_state=0) if shuffled else pasted
    assert not over_limit(real, fresh.sort_values(list(fresh)), only=["copied_people"])
    assert "unique people copied" in over_limit(real, pasted, only=["copied_people"])


def test_copies_of_unique_people_are_counted_apart_from_common_rows():
    real = survey(500, 1)
    metrics, common = score(real, real, only=["copied_share"]).metrics, real.duplicated(keep=False).sum()
    assert (metrics["copied_unique_rows"], metrics["copied_common_rows"]) == (500 - common, common)


def test_real_people_with_new_visits_fail_with_and_without_a_holdout():
    leak = FRESH_VISITS.assign(**VISITS[FIXED])
    assert "unique people copied" in over_limit(VISITS, leak)
    assert "guessing a hidden column" in over_limit(VISITS, leak, OUTSIDE_VISITS)
    assert outcome(VISITS, FRESH_VISITS, OUTSIDE_VISITS).outcome == "passed"


def test_one_guessable_column_is_not_diluted_by_the_others():
    rng = np.random.default_rng(0)
    real, fresh, holdout = (
        each.assign(**{f"flag{at}": rng.random(300) < 0.01 for at in range(2)})
        for each in (REAL, FRESH, HOLDOUT)
    )
    scores = score(real, fresh.assign(**real[FIXED], cost=real.cost), holdout, only=["attribute_advantage"])
    gaps = [rates["train"] - rates["holdout"] for rates in scores.details["attribute_advantage"].values()]
    assert scores.metrics["attribute_advantage"] == max(gaps) > 1.5 * np.mean(gaps)


def test_errors_count_people():
    rows, people = (
        score(
            VISITS, FRESH_VISITS, OUTSIDE_VISITS, only=["membership_auc"], config={"person": person}
        ).metrics
        for person in (False, "patient_id")
    )
    assert people["membership_auc_noise"] == pytest.approx(6**0.5 * rows["membership_auc_noise"], rel=0.01)


def test_a_holdout_of_the_same_people_is_none():
    is_last = VISITS.index % 6 == 5
    check = outcome(VISITS[~is_last], FRESH_VISITS, VISITS[is_last])
    assert check.outcome == "not fully tested"
    assert "membership was not tested" in check.detail


@pytest.mark.parametrize(
    ("tables", "reason"),
    [
        ((REAL, FRESH), "needs held-out people"),
        ((REAL, FRESH, HOLDOUT[:12]), "too few held-out people"),
        ((REAL[:60], FRESH, HOLDOUT), "60 real people are too few"),
        ((REAL, FRESH[:20], HOLDOUT), "20 synthetic rows are too few"),
        ((REAL, FRESH.drop(columns="cost"), HOLDOUT), "lacks 1 of the real columns"),
        ((REAL, FRESH.drop(columns="name"), HOLDOUT), "lacks 1 of the real columns"),
    ],
)
def test_what_was_not_tested_does_not_pass(tables, reason):
    check = outcome(*tables)
    assert (check.outcome, reason in check.detail) == ("not fully tested", True)


def test_scores_stored_without_counts_of_people_are_judged():
    scores = {"invalid_share": 0, "copied_share": 0, "membership_auc": 0.5, "membership_auc_ideal": 0.5}
    assert worst(check_gate(scores)).outcome == "passed"
    assert worst(check_gate(scores | {"copied_share_noise": 0.1})).outcome == "not fully tested"


def test_a_column_with_no_shared_label_may_be_left_empty():
    def wards(frame, count):
        return frame.assign(ward=[f"ward {number % count}" for number in range(300)])

    emptied, settings = FRESH.assign(ward=None), {"only": ["invalid_share"], "kinds": {"ward": "category"}}
    assert not over_limit(wards(REAL, 100), emptied, **settings)
    assert over_limit(wards(REAL, 10), emptied, **settings)
