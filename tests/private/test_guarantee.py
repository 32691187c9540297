"""The guarantee, tested in three ways. Each planted bug must be caught."""

import json
from contextlib import nullcontext
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from private_audit import BUGS, DELTA, fitted, likelihood_ratio, lower_bounds, neighbours

from tabunite import Synthesizer, write_table
from tabunite.private import fitting
from tests.private.auditing import CANARIES, TINY, Tape, run, visits, write

EPSILON = 20
RULES = ["admitted < left", "code & ward"]


@pytest.fixture(scope="module")
def lines():
    return visits()


@pytest.fixture(scope="module")
def synth(tmp_path_factory):
    """All that leaves a run of `synth` on these lines: its exit code, its words, its output and its model."""
    folder = tmp_path_factory.mktemp("synth")
    settings = ", ".join(f"{key} = {value}" for key, value in TINY.items())
    (folder / "run.toml").write_text(f"settings = {{ {settings} }}\nrules = {json.dumps(RULES)}\nseed = 1")

    def work(lines, *flags, epsilon=EPSILON):
        fit, output, model = fitting.fit_private, folder / "out.csv", folder / "model"
        for path in (output, model):
            path.write_bytes(b"")

        def saving(*arguments):
            (made := fit(*arguments))[0].to_bundle().save(model)
            return made

        source = write(folder / "in.csv", lines)
        with mock.patch.object(fitting, "fit_private", saving):
            said = run(
                "synth", source, "-o", output, "--epsilon", epsilon, "--config", folder / "run.toml", *flags
            )
        return *said, output.read_bytes(), model.read_bytes()

    return work


@pytest.fixture(scope="module")
def tape(synth, lines):
    recorded = Tape().record(lambda: synth(lines))
    assert recorded.result[0] == 0, recorded.result[1]
    return recorded


@pytest.mark.parametrize("canary", CANARIES)
def test_one_more_row_changes_nothing_but_through_the_noisy_answers(synth, lines, tape, canary):
    # As the first row, where the usual reader looks hardest.
    tape.replay(lambda: synth([lines[0], CANARIES[canary], *lines[1:]]))


def test_neither_does_a_person_with_many_rows(synth, lines):
    flags = "--person", "patient_id"
    recorded = Tape().record(lambda: synth(lines, *flags, epsilon=60))
    assert "protect each person" in recorded.result[1]
    recorded.check_noise(60, 1e-9)
    rows = [
        "P99999," + each.partition(",")[2] for each in [*lines[1:300], *CANARIES.values()] if '"A' not in each
    ]
    recorded.replay(lambda: synth([lines[0], *rows[::2], *lines[1:], *rows[1::2]], *flags, epsilon=60))


def test_a_refusal_tells_nothing_either(synth, lines):
    recorded = Tape().record(lambda: synth(lines[:1], epsilon=1))
    assert recorded.result[0] == 2 and "too small for epsilon 1" in recorded.result[1]
    recorded.replay(lambda: synth(lines[:2], epsilon=1))


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl", ".xlsx", None])
def test_typed_tables_replay_too(tmp_path, rng, suffix):
    table = pd.DataFrame(
        {
            "count": pd.array(rng.integers(0, 9, 500), "Int64"),
            "rate": rng.random(500).round(2),
            "tier": pd.Categorical(rng.choice(["a", "b"], 500)),
            "word": rng.choice(["x", "y"], 500),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 500), "D"),
        }
    ).astype({"day": "M8[us]"})
    odd = pd.DataFrame(
        [[None, np.inf, "secret", "z\0", np.datetime64("2961-01-01 01:02:03.4", "us")]], columns=table.columns
    )
    beside = pd.concat([table, odd.astype({"count": "Int64", "day": "M8[us]"})], ignore_index=True).astype(
        {"tier": "category"}
    )

    def work(source):
        path = tmp_path / f"in{suffix}"
        if suffix == ".parquet":  # in Spark's timestamps, whose unit the usual reader chooses by their range
            source.to_parquet(path, use_deprecated_int96_timestamps=True)
        elif suffix:
            write_table(source.assign(day=source["day"].map(str)), path)
        Synthesizer(epsilon=EPSILON, settings=TINY).fit(path if suffix else source).save(tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    Tape().record(lambda: work(table)).replay(lambda: work(beside))


def test_the_noise_is_fresh_and_as_wide_as_the_budget_demands(synth, lines, tape):
    tape.check_noise(EPSILON, 1e-9)
    tape.check_fresh(Tape().record(lambda: synth(lines)))


def check_canaries(synth, lines, tmp_path):
    code, said, output, model = synth([*lines, *CANARIES.values()])
    assert code == 0
    for secret in (b"leprosy", b"987654321", b"777", b"1812", b"2999", b"Quux", b"unknown", b"clinic.org"):
        assert secret not in said.encode() and (secret.isdigit() or secret not in output + model)
    (tmp_path / "out.csv").write_bytes(output)
    table = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert table["age"].str.fullmatch(r"\d+").all() and b"-777.0" not in model, "the only extreme or fraction"
    assert table["fee"].str.fullmatch(r"NA|\$[\d,]{3,5}\.\d\d").all()
    assert table["admitted"].str.fullmatch(r"\d\d/\d\d/202\d").all()
    assert table["left"].str.fullmatch(r"\d\d/\d\d/202\d").all()
    assert (table != "").all(axis=None), "the only gap"


def test_the_only_label_extreme_gap_or_fraction_leaves_no_trace(synth, lines, tmp_path):
    check_canaries(synth, lines, tmp_path)


@pytest.mark.parametrize("bug", BUGS)
def test_record_and_replay_catches_a_planted_bug(synth, lines, bug, tape, tmp_path):
    with BUGS[bug](), pytest.raises(AssertionError, match=r"not as wide|repeats|depends on rows"):
        recorded = Tape().record(lambda: synth(lines))
        if bug == "a seeded generator":
            recorded.check_fresh(Tape().record(lambda: synth(lines)))
        recorded.check_noise(EPSILON, 1e-9)
        recorded.replay(lambda: synth([*lines, CANARIES["extreme"]]))


def test_a_canary_catches_a_real_minimum(synth, lines, tmp_path):
    with BUGS["a real minimum"](), pytest.raises(AssertionError, match="the only extreme"):
        check_canaries(synth, lines, tmp_path)


@pytest.mark.parametrize("bug", [None, "halved noise", "a seeded generator"])
def test_an_audit_stays_under_epsilon_unless_a_bug_is_planted(bug):
    """The queries of one fit are asked again and again. `benchmarks/private_audit.py` repeats whole fits."""
    without, beside = neighbours()
    fitted(without, 10)  # the budget's conversion is cached, and no bug is planted in that
    with BUGS[bug]() if bug else nullcontext():
        calls = fitted(without, 10)[1]
        others = fitted(beside, 10, calls)[1]
    scores = np.zeros((2, 250))
    for (mechanism, first, _), (_, second, _) in zip(calls, others, strict=True):
        if mechanism.sort == "gaussian" and (moved := np.not_equal(first, second)).any():
            inputs = [np.array(each)[moved] for each in (first, second)]
            for world, turn in np.ndindex(scores.shape):
                answer = mechanism.measurement(inputs[world].tolist())
                scores[world, turn] += likelihood_ratio(mechanism.scale, *inputs, answer)
    bound = max(lower_bounds(*scores))
    assert bound > 10 if bug else 2 < bound < 10, f"epsilon is at least {bound} at delta {DELTA}"
