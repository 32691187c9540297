import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import ean, iban, isbn, luhn
from stdnum.br import cnpj, cpf
from stdnum.gb import nhs
from stdnum.nl import bsn
from stdnum.pl import pesel
from stdnum.us import rtn

from tabunite.bundle import revive
from tabunite.fakes.ids import IdFormat


def saved(ids, holders=None):
    fitted = IdFormat.fit(pd.Series(ids, dtype=object), holders)
    return revive(IdFormat, json.loads(json.dumps(asdict(fitted))))


def fresh(form, count):
    rng = np.random.default_rng(0)
    return [*form.make(0, count // 2, 1, rng), *form.make(count // 2, count - count // 2, 1, rng)]


def ruled_out(form, capacity):
    """The numbers that the format promises are not real."""
    is_out = np.zeros(capacity, bool)
    if form.lattice:
        is_out[form.lattice.at(np.arange(form.lattice.size))] = True
    for tier in form.tiers:
        for start, stop in tier:
            is_out[start:stop] = True
    return is_out


def drawn(low, high, count, seed=0):
    return low + np.random.default_rng(seed).choice(high - low, count, replace=False)


SPREADS = {
    "scattered": drawn(100_000, 1_000_000, 200),
    "crowded": drawn(100_000, 1_000_000, 30_000),
    "in one corner": drawn(431_000, 439_000, 200),
    "a run": np.arange(512_345, 512_745),
    "a run and a stray": np.r_[np.arange(212_345, 212_745), 345_678],
    "in steps": 203_417 + 13 * np.arange(400),
}


@pytest.mark.parametrize("spread", SPREADS)
def test_what_is_saved_leaves_each_real_id_among_many_candidates(spread):
    real = SPREADS[spread]
    form = saved([f"555-{each}" for each in real])
    is_out = ruled_out(form, 10**6)
    assert is_out.sum() >= len(real) and not is_out[real].any()
    left = np.r_[0, np.cumsum(~is_out)]
    assert left[-1] >= 500_000
    # Around any real id, the least and the greatest too, most numbers remain as likely as it is.
    assert (left[(real + 500).clip(max=10**6)] - left[real - 500]).min() >= 500
    # And no stretch that is left stands out as the place of a real one.
    edges = np.flatnonzero(is_out)
    holes = np.diff(edges)
    hole_of_real = holes[(np.searchsorted(edges, real) - 1).clip(0, len(holes) - 1)]
    assert form.tiers or np.median(hole_of_real) < 1.5 * np.median(np.repeat(holes, holes))
    ends = [form.lattice.start, form.lattice.stop] if form.lattice else np.ravel(form.tiers)
    assert all(each % 1000 == 0 for each in ends)


def test_the_least_and_the_greatest_id_do_not_move_what_is_saved():
    run = list(range(512_345, 512_745))
    assert saved(map(str, run)) == saved(map(str, [511_001, *run[1:-1], 519_876]))
    scattered = np.sort(SPREADS["in one corner"])
    one, other = (saved(map(str, each)).lattice for each in (scattered, [123_456, *scattered[1:-1], 987_654]))
    assert (one.start, one.stop) == (other.start, other.stop)


def test_no_trait_of_a_few_peoples_ids_is_saved():
    ids = [f"ORD-{n:05}" for n in drawn(0, 99_999, 60)] + [f"QUOLT-{n:05}" for n in range(12)]
    assert list(saved(ids, np.r_[np.arange(60), [60] * 12]).prefixes) == ["ORD-"]
    own = saved([f"{n}9Q/7Z" for n in range(10, 40)], np.arange(30) % 4)
    assert set("".join(own.alphabets)) == set("0123456789")
    lettered = [f"{n}{'AB'[n % 2]}" for n in range(1000, 1400)] + ["1500Q"]
    assert saved(lettered).alphabets[-1] == "AB"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    numbers=st.lists(
        st.integers(0, 99) | st.integers(0, 10**5) | st.integers(0, 10**20), min_size=1, max_size=40
    ),
    run=st.integers(0, 120),
    spelling=st.sampled_from(["{}", "{:06}", "K-{:04}", "{:x}", "{}/é", "{:_}"]),
)
def test_fresh_ids_are_unique_and_never_real(numbers, run, spelling):
    real = list(dict.fromkeys(spelling.format(each) for each in [*numbers, *range(run)]))
    made = fresh(saved(real), 1500)
    assert len(set(made)) == 1500 and not set(made) & set(real)


def numbered(length, check, start=""):
    def make(rng):
        while True:
            body = start + "".join(map(str, rng.integers(0, 10, length - len(start) - 1)))
            yield from (body + last for last in "0123456789X" if check(body + last))

    return make


def with_two_checks(module, length, calculate):
    def make(rng):
        while True:
            body = "".join(map(str, rng.integers(0, 10, length - 2)))
            yield module.format(body + calculate(body))

    return make


def ibans(rng):
    while True:
        account = "".join(map(str, rng.integers(0, 10, 18)))
        yield iban.format(f"DE{iban.calc_check_digits(f'DE00{account}')}{account}")


def pesels(rng):
    while True:
        born = pd.Timestamp("1940-01-01") + pd.Timedelta(days=int(rng.integers(20_000)))
        body = f"{born:%y%m%d}{rng.integers(10_000):04}"
        yield body + pesel.calc_check_digit(body)


CHECKED = {
    "card": (numbered(16, luhn.is_valid, "4"), luhn.is_valid),
    "iban": (ibans, lambda each: iban.is_valid(each, check_country=False)),
    "nhs": (numbered(10, nhs.is_valid, "4"), nhs.is_valid),
    "isbn-10": (numbered(10, isbn.is_valid), isbn.is_valid),
    "isbn-13": (numbered(13, ean.is_valid, "978"), ean.is_valid),
    "bsn": (numbered(9, bsn.is_valid), bsn.is_valid),
    "routing": (numbered(9, rtn.is_valid), rtn.is_valid),
    "npi": (numbered(10, lambda n: luhn.is_valid("80840" + n), "1"), lambda n: luhn.is_valid("80840" + n)),
    "cpf": (with_two_checks(cpf, 11, cpf._calc_check_digits), cpf.is_valid),
    "cnpj": (with_two_checks(cnpj, 14, cnpj.calc_check_digits), cnpj.is_valid),
    "pesel": (pesels, pesel.is_valid),
}


@pytest.mark.parametrize("name", CHECKED)
def test_fresh_ids_pass_the_checks_that_real_ones_pass(rng, name):
    make, is_valid = CHECKED[name]
    real = [each for each, _ in zip(make(rng), range(120), strict=False)]
    made = fresh(saved(real), 600)
    assert all(map(is_valid, made)) and len(set(made)) == 600 and not set(made) & set(real)
    assert {len(each) for each in made} == {len(real[0])}


def test_no_scheme_is_found_by_chance():
    for length in range(7, 17):
        assert not saved(map(str, drawn(10 ** (length - 1), 10**length, 12, length))).scheme


def test_a_format_of_the_first_release_gives_the_ids_that_it_gave():
    state = {"prefixes": {"A-": 0.5, "B-": 0.5}, "alphabets": ["0123456789"] * 3, "counts_up": False}
    form = revive(IdFormat, state | {"tiers": [[[211, 230], [301, 320]], [[901, 999]]]})
    assert list(form.make(36, 4, 7, np.random.default_rng(0))) == ["B-306", "A-319", "A-966", "A-942"]
    assert list(form.make(135, 3, 7, np.random.default_rng(0))) == ["B-980", "A-10000", "A-10001"]


def test_a_full_format_goes_on_just_past_its_end_and_keeps_its_last_digit():
    made = fresh(saved([f"N{nest}A{bird}" for nest in range(1, 101) for bird in (1, 2)]), 400)
    assert made == [f"N{nest}A{bird}" for nest in range(200, 400) for bird in (1, 2)]


def test_crowded_short_ids_keep_their_length_and_do_not_count_up():
    real = np.r_[2620:2700, drawn(1000, 10_000, 40)]
    made = np.array(fresh(saved(map(str, np.random.default_rng(0).permutation(np.unique(real)))), 2000), int)
    assert (made[:200] < 10_000).all() and (np.diff(made) == 1).mean() < 0.05
