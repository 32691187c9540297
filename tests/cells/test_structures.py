import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabunite.privacy.policy import SAFE
from tabunite.schema.splitting import split_table
from tabunite.settings import TableSettings
from tests.cells.examples import STRUCTURED, table


def split(frame, **keys):
    return split_table(frame, TableSettings(**keys), SAFE)


def rejoined(found):
    return found.structures.join(dict(found.frame.items()))["cell"]


@pytest.mark.parametrize("sort", STRUCTURED)
def test_real_cells_are_split_and_joined_without_loss(sort):
    expected, make = STRUCTURED[sort]
    frame = table(make, empty=0.1)
    found = split(frame)
    assert type(found.structures.by_name["cell"]).__name__ == expected
    assert rejoined(found).tolist() == frame["cell"].tolist()


@pytest.mark.parametrize("sort", STRUCTURED)
def test_a_saved_model_gives_new_cells_of_the_real_forms(sort, look_alike):
    frame = table(STRUCTURED[sort][1], empty=0.2)
    made, structures = look_alike(frame, 400), split(frame).structures
    assert list(made.columns) == ["fee", "cell"]
    assert 0.1 < made["cell"].isna().mean() < 0.4
    again = structures.join(dict(structures.split(made).items()))["cell"]
    assert again.tolist() == made["cell"].tolist()
    assert made["cell"].map(str).nunique() > 15


def digits(rng, count):
    return str(rng.integers(10 ** (count - 1), 10**count))


@pytest.mark.parametrize(
    "template",
    [
        *("3-4", "5-4", "2-3", "4 AB", "2-2-2", "3.3.3-2", "8K", "4/2", "(2) 5-4", "3-4 x2", "4.2.5", "9/4"),
        *("INV-4-5", "SW2 1AA", "+2 3 3 4", "4 4 4 4"),
    ],
)
def test_ids_phones_postcodes_and_accounts_have_no_parts(template):
    frame = table(lambda rng: re.sub(r"\d", lambda count: digits(rng, int(count[0])), template))
    assert not split(frame).structures.by_name


@pytest.mark.parametrize(
    "make",
    [
        lambda r: f"T{r.choice(list('abcdefghijk'))}{r.choice(list('abcdefgh'))}, {r.choice(['OR', 'ME'])}",
        lambda r: str(r.choice(["18-24", "25-34", "35-49", "50-64", "65+"])),
        lambda r: f"{r.integers(1, 9)}.{r.integers(20)}.{r.integers(20)}",
    ],
)
def test_labels_that_only_resemble_a_structure_have_no_parts(make):
    assert not split(table(make)).structures.by_name


def test_a_part_never_takes_the_name_of_a_users_column():
    frame = table(STRUCTURED["pressure"][1]).assign(**{"cell.1": "mine", "cell.form": 7})
    found = split(frame)
    assert list(found.frame) == ["fee", "cell.form_", "cell.1_", "cell.2", "cell.1", "cell.form"]
    assert rejoined(found).equals(frame["cell"])


def test_rare_forms_keys_and_options_are_not_stored():
    frame = table(STRUCTURED["dose"][1]).assign(
        ticks=table(STRUCTURED["ticks"][1])["cell"], record=table(STRUCTURED["record"][1])["cell"]
    )
    frame.loc[:3, ["cell", "ticks", "record"]] = ["7 secret", "Red, secret", '{"secret": 1}']
    frame.loc[4:40, ["cell", "ticks", "record"]] = [
        "ask Mary Smith",
        "Red, jo@corp.com",
        '{"jo@corp.com": 1}',
    ]
    structures = split(frame, person=False).structures
    assert {"cell", "ticks", "record"} <= structures.by_name.keys()
    assert not re.search("secret|Mary|corp", json.dumps(structures.to_state()))


def test_one_persons_many_rows_do_not_make_an_option_common():
    frame = table(STRUCTURED["ticks"][1]).assign(who=np.arange(300) // 10)
    frame.loc[:9, "cell"] += ", Mauve"
    assert "Mauve" in split(frame.drop(columns="who")).structures.by_name["cell"].options
    assert "Mauve" not in split(frame, person="who").structures.by_name["cell"].options


def test_a_record_can_name_the_person():
    frame = table(lambda rng: None)
    frame["cell"] = [
        json.dumps({"user_id": 70_000 + row // 10 * 13, "n": row % 7} | ({"mine": 1} if row < 10 else {}))
        for row in range(300)
    ]
    found = split(frame)
    assert found.person.columns == ["cell.user_id"]
    assert list(found.structures.by_name["cell"].fields) == ["user_id", "n"]


_SCALARS = st.none() | st.booleans() | st.integers(-99, 99) | st.text('ab{}"\\,é', max_size=4)
_VALUES = st.recursive(
    _SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.dictionaries(st.sampled_from("xyz"), _VALUES), min_size=1, max_size=3))
def test_any_json_comes_back_as_json_with_known_keys(records):
    frame = pd.DataFrame({"cell": [json.dumps(each) for each in records] * 12, "fee": 1.5})
    for text in rejoined(split(frame, person=False)):
        assert json.loads(text).keys() <= {key for each in records for key in each}


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.text("#-/:.,;() kmh%<x{", min_size=1, max_size=7), st.sampled_from([9, 70, 3000]))
def test_numbers_in_any_punctuation_are_split_safely_or_left_alone(template, most):
    frame = table(lambda rng: re.sub("#", lambda _: str(rng.integers(most)), f"{template}#"), rows=60)
    found = split(frame, day_first=True, person=False)
    assert rejoined(found).notna().mean() >= 0.5
