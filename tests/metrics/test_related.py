import json

import numpy as np
import pandas as pd
import pytest

from tabunite import TabUniteError, evaluate
from tabunite.cli.main import main
from tabunite.io.tables import write_tables
from tabunite.metrics.gate import check_gate, limits
from tabunite.metrics.related.database import align_database
from tabunite.metrics.related.scoring import score_related
from tabunite.metrics.related.summaries import Histories, aggregates, sequence_features
from tabunite.report.html import render_report
from tabunite.schema.keys.families import Families, split_people
from tabunite.schema.keys.finding import find_keys
from tabunite.settings import Settings
from tests.metrics.patients import patients
from tests.metrics.shop import CITING, CONFIG, changed, citations, shop, with_families, with_new_keys

REAL, FRESH, HOLDOUT = shop(150, 1), shop(150, 2), shop(80, 3)
SETTINGS = Settings.load(CONFIG)
GRAPH = find_keys(REAL, SETTINGS)


def scored(made, *only, real=REAL, config=CONFIG, holdout=None):
    return score_related(real, made, holdout, only=only, config=config)


def failed(scores):
    return {name for name, limit in limits(scores.metrics).items() if scores.metrics[name] > limit}


@pytest.fixture(scope="module")
def honest():
    return evaluate(REAL, FRESH, HOLDOUT, config=CONFIG)


def test_fresh_people_pass_beside_a_copied_lookup_and_shuffled_keys_are_the_floor(honest):
    assert (honest.outcome, honest.trust.tone) == ("passed", "good")
    shuffled, copy = (honest.yardsticks[name].metrics for name in ("shuffled", "copy"))
    for name in ("c2st_aggregates", "c2st_sequence"):
        assert min(honest.metrics[name], honest.metrics[f"{name}_holdout"]) > 0.7 > 0.5 > shuffled[name]
    assert shuffled["key_trend_error"] > honest.metrics["key_trend_error"]
    assert shuffled["broken_rules"] > 0.5 > honest.metrics["broken_rules"] == 0
    assert copy["person_membership_auc"] == 1 > 0.6 > honest.metrics["person_membership_auc"]
    assert set(honest.scores.details["broken_rules"]) == {
        "orders.day >= customers.joined",
        "orders.total = sum(lines.price * lines.quantity)",
    }


def test_the_report_has_the_views_of_related_tables_and_no_key(honest):
    page = render_report(honest)
    for view in ("children", "gaps", "transitions", "trends", "rules"):
        assert f'id="{view}"' in page
    assert not any(str(key) in page for key in REAL["customers"].customer_id)


def test_the_features_are_those_that_pandas_gives():
    database = align_database(REAL, FRESH, None, GRAPH, SETTINGS)
    histories = Histories.of(database, database.train, "orders")
    found = sequence_features(database, "orders", histories) | aggregates(
        database, database.train, "customers"
    )
    found = {column.name: values for column, values in found.items()}
    orders = REAL["orders"].groupby("customer_id", sort=False)
    gaps = orders.day.diff().dt.days.groupby(REAL["orders"].customer_id, sort=False)
    expected = {
        "length": orders.size(),
        "last total": orders.total.last(),
        "deviation of total": orders.total.std(),
        "autocorrelation of total": orders.total.agg(lambda x: x.autocorr() if len(x) > 2 else np.nan),
        "mean step of total": orders.total.agg(lambda x: x.diff().abs().mean()),
        "changes of channel": orders.channel.agg(lambda x: (x != x.shift())[1:].mean()),
        "greatest gap in day": gaps.max(),
        "deviation of the gaps in day": gaps.std(),
        "orders: mean total": orders.total.mean(),
        "orders: distinct channel": orders.channel.nunique(),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values.astype(float), atol=1e-6, err_msg=name)


def test_the_real_tables_under_new_keys_fail():
    names = ("copied_share", "copied_families", "near_family_share")
    scores = scored(with_new_keys(REAL), "c2st_sequence", "personal_share", *names)
    assert failed(scores) == {*names, "detector_inversion"}


def test_two_real_families_fail_and_so_do_real_histories_of_made_up_people():
    pasted = with_families(FRESH, REAL, 2)
    assert failed(scored(pasted, "copied_families")) == {"copied_families"}
    disguised = changed(pasted, "customers", wealth=pasted["customers"].wealth + 0.37)
    assert scored(disguised, "copied_families").metrics["copied_families"] == 2


def test_real_keys_on_made_up_rows_fail():
    keys = dict(zip(FRESH["customers"].customer_id, REAL["customers"].customer_id, strict=True))
    made = {name: frame.replace({"customer_id": keys}) for name, frame in FRESH.items()}
    scores = scored(made, "personal_share")
    assert (failed(scores), scores.places["identifier_share"]) == (
        {"identifier_share"},
        "customers.customer_id",
    )


def test_a_real_name_is_found_in_another_tables_text():
    real, made = (
        changed(x, "customers", name=patients(150, seed).name) for seed, x in enumerate((REAL, FRESH))
    )
    for source, expected in ((made, set()), (real, {"personal_share"})):
        notes = [
            f"left with {each} at the door"
            for each in np.resize(source["customers"].name, len(made["lines"]))
        ]
        assert failed(scored(changed(made, "lines", note=notes), "personal_share", real=real)) == expected


def test_the_real_graph_fails_under_new_cells_and_keys():
    real, fresh = citations(200, 1), citations(200, 2)
    reused = {"papers": fresh["papers"], "cites": 201 - real["cites"]}
    assert failed(scored(reused, "graph_reuse", real=real, config=CITING)) == {"graph_reuse"}
    assert scored(fresh, "graph_reuse", real=real, config=CITING).metrics["graph_reuse"] < 0.05


def test_one_orphan_or_duplicate_fails_unless_the_real_tables_have_their_like():
    def broken(frames, rows):
        return changed(
            frames, "lines", order_id=frames["lines"].order_id.mask(rows, -frames["lines"].order_id)
        )

    made = broken(FRESH, lambda keys: keys.index == 0)
    made["orders"] = pd.concat([made["orders"], made["orders"][:1]])
    scores = scored(made, "orphan_share", "duplicate_keys")
    assert "in lines.order_id → orders" in check_gate(scores.metrics, None, scores.places)[0].detail
    assert failed(scores) == {"orphan_share", "duplicate_keys"}
    real, made = (broken(each, lambda keys: keys % 10 == 0) for each in (REAL, FRESH))
    assert failed(scored(made, "orphan_share", real=real)) == set()


def test_what_was_not_tested_is_said():
    def gaps(made, holdout):
        scores = scored(made, "copied_families", "person_membership_auc", holdout=holdout)
        return "; ".join(check.detail for check in check_gate(scores.metrics) if not check.complete)

    assert "no real table to be tested against" in gaps(FRESH | {"more": REAL["orders"]}, HOLDOUT)
    assert "membership was not tested" in gaps(FRESH, REAL)
    with pytest.raises(TabUniteError, match="synthetic data has no table 'lines'"):
        scored({name: FRESH[name] for name in ("customers", "orders")})
    with pytest.raises(TabUniteError, match="'orders' has no column 'customer_id', which is a key"):
        scored(FRESH | {"orders": FRESH["orders"].drop(columns="customer_id")})


def test_a_split_keeps_whole_people_and_leaves_no_orphan():
    train, holdout = split_people(REAL, GRAPH, 0.2, 1_000, seed=0)
    assert [len(each["customers"]) for each in (train, holdout)] == [120, 30]
    assert len(train["lines"]) + len(holdout["lines"]) == len(REAL["lines"])
    papers = citations(60, 1)
    graph = find_keys(papers, Settings.load(CITING))
    halves = [(each, graph) for each in split_people(papers, graph, 0.5, 1_000, seed=0)]
    for frames, keys in [(train, GRAPH), (holdout, GRAPH), *halves]:
        assert all((rows >= 0).all() for rows in Families.of(frames, keys).parents.values())


def test_one_table_with_a_repeating_person_gets_the_sequence_scores():
    real, fresh = patients(120, 1, visits=3), patients(120, 2, visits=3)
    evaluation = evaluate(real, fresh.assign(sex=np.random.default_rng(0).permutation(fresh.sex)))
    assert evaluation.metrics["c2st_sequence"] < 0.5 < evaluation.metrics["c2st_aggregates"]
    assert "histories from real ones" in evaluation.verdict[1]
    assert "changes of sex" in evaluation.verdict[1]
    assert 'id="gaps"' in render_report(evaluation)


def test_the_command_infers_the_keys_of_a_folder_and_judges_a_database(tmp_path, capsys):
    real = {name: REAL[name] for name in ("customers", "orders")}
    write_tables(real, tmp_path / "real")
    write_tables({name: with_new_keys(REAL)[name] for name in real}, tmp_path / "made.sqlite")
    assert main(["evaluate", str(tmp_path / "real"), str(tmp_path / "made.sqlite"), "--json"]) == 1
    result = json.loads(capsys.readouterr().out)
    assert result["metrics"]["copied_families"] > 100
    assert result["tables"]["orders"]["metrics"]["copied_share"] == 1
    assert list(result["subject"]["hashes"]) == ["made.sqlite"]
