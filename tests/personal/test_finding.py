"""Personal values are found by header and by value, and inside labels, and nothing else is taken for them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from faker import Faker
from hypothesis import given, settings
from hypothesis import strategies as st

from tabunite.columns.inference import examine
from tabunite.columns.personal import holds_personal
from tabunite.personal.mentions import mask

LOCALES = (
    "en_US de_DE fr_FR es_ES pl_PL ru_RU zh_CN ja_JP ko_KR ar_AA he_IL el_GR hi_IN th_TH vi_VN tr_TR".split()
)


def inferred(header, distinct):
    return examine(pd.DataFrame({header: np.tile(distinct, 20)}))[header].inference


@pytest.mark.parametrize("locale", LOCALES)
def test_a_few_dozen_names_are_found_without_a_header_and_places_and_jobs_are_not(locale):
    fake = Faker(locale)
    fake.seed_instance(0)
    people = [(fake.first_name(), fake.last_name()) for _ in range(30)]
    assert inferred("x", [fake.name() for _ in range(30)]).sort == "name"
    assert inferred("x", [f"{last}, {first}".upper() for first, last in people]).sort == "name"
    for other in (fake.job, fake.country):
        assert inferred("x", [other() for _ in range(30)]).kind != "personal"


@pytest.mark.parametrize(
    ("header", "sort"),
    [
        *(
            (header, "name")
            for header in ("姓名", "Ф.И.О.", "Sachbearbeiter", "Họ và tên", "고객명", "ग्राहक का नाम")
        ),
        *((header, "last name") for header in ("Фамилия", "Soyadı", "שם משפחה", "นามสกุล", "Επώνυμο")),
    ],
)
def test_a_header_speaks_for_names_that_no_list_has(header, sort):
    assert inferred(header, ["Quolt Vrent", "Osk Zurm", "Thrael Wyx"]).sort == sort


@pytest.mark.parametrize(
    ("header", "labels"),
    [
        ("x", "Jefferson County;Madison County;Clay County;Marion County;Franklin County;Lee County"),
        ("county", "Jefferson;Madison;Clay;Marion;Franklin;Lee;Jackson"),
        ("name", "Endeavor Air Inc.;Alaska Airlines Inc.;Virgin America;Envoy Air;JetBlue Airways"),
        ("name", "Pygoscelis adeliae;Pygoscelis papua;Aptenodytes forsteri"),
        ("x", "Crohn Disease;Hodgkin Lymphoma;Down Syndrome;Bell Palsy;Marfan Syndrome"),
        ("x", "Washington;Jefferson;Franklin;Jackson;Lincoln;Madison;Clay;Marion"),
        ("staff", "Full Time;Part Time;Fixed Term"),
        ("x", "江苏省;山东省;黄山市;金华市;郑州市;高雄市"),
    ],
)
def test_things_are_not_people(header, labels):
    assert inferred(header, labels.split(";")).kind == "category"


@pytest.mark.parametrize(
    ("label", "masked"),
    [
        ("SEPA transfer to Quolt Vrent DE89 3704 0044 0532 0130 00", "SEPA transfer to [name] [account]"),
        ("sepa quolt vrent de89370400440532013000", "sepa [name] [account]"),
        ("Referred by Dr Quolt", "Referred by Dr [name]"),
        ("Referred by Dr. J. van der Berg", "Referred by Dr. [name]"),
        ("Quolt Vrent <qv@corp.test>", "[name] <[email]>"),
        ("Rent SMITH JOHN", "Rent [name]"),
        ("Call +44 20 7946 0958", "Call [phone]"),
        ("Card 4111 1111 1111 1111", "Card [account]"),
        ("Перевод Иванов И.И.", "Перевод [name]."),
        ("转账给王小明", "转账给[name]"),
        ("王小明 转账", "[name] 转账"),
        ("Seen by Nurse Quolt", "Seen by Nurse [name]"),
        ("تحويل إلى محمد العتيبي", "تحويل إلى [name]"),
        ("振込 山田 太郎", "振込 [name]"),
        ("Gift for Anna", "Gift for [name]"),
        ("Essen mit Peter", "Essen mit [name]"),
    ],
)
def test_personal_parts_of_a_label_are_masked(label, masked):
    assert mask([label, masked]) == [masked, masked]
    assert holds_personal(pd.Series([label, None, masked])).tolist() == [True, False, False]


def test_staff_are_found_by_surname_alone_or_with_their_numbers():
    assert inferred("Mitarbeiter", ["Müller", "Schmidt", "Krüger", "Tarsk"]).sort == "last name"
    assert inferred("x", ["John Smith (10)", "Mary Jones (14)", "Raj Patel (50)"]).sort == "name"


def test_harmless_texts_hold_nothing():
    texts = (
        "Card payment;First Name;Max Temp;Bill Length;Transfer to Savings Account;John Wayne Airport;"
        "San Francisco;Dr Pepper;MS Office;2023-01-05 10:30;01-02-2023 10;0.12345678901;"
        "Rent for June;Flight to Sofia;Tax for Virginia;Sri Lanka;Virginia Beach;高血压;Rose Gold"
    )
    assert not holds_personal(pd.Series(texts.split(";"))).any()


def test_a_name_in_one_label_gives_away_those_in_its_like():
    assert mask(["SEPA Mary Jones", "SEPA Quolt Vrent", "SEPA Fee"]) == ["SEPA [name]"] * 2 + ["SEPA Fee"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(max_size=30), st.sampled_from(["q.v@corp.test", "GB29NWBK60161331926819", "+49 30 1234567"]))
def test_a_contact_is_masked_whatever_stands_before_it(text, contact):
    assert contact[-7:] not in mask([f"{text} {contact}"])[0]


def test_plain_labels_load_no_lists_of_names():
    program = (
        "import sys, pandas; from tabunite.schema import fitting as f;"
        "from tabunite.privacy.policy import SAFE;"
        "table = pandas.DataFrame({'plan': ['Basic', 'Plus', 'pay as you go'] * 9, 'age': [1, 2, 7] * 9});"
        "f.fit_schema(table, f.TableSettings(), SAFE); sys.exit('faker' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("spelling", ["{} - {}", "{}-{}", "{} {}", "K{} K{}"])
def test_routes_are_not_people(spelling):
    ports = "ABX CDX ZRQ QLT VNX OSK SAN IDA".split()
    routes = [spelling.format(start, end) for start in ports for end in ports if start != end]
    assert inferred("leg", routes).kind == "category"


def test_a_bare_name_is_a_places_only_in_a_table_of_places():
    def kind(names, *headers):
        frame = pd.DataFrame({"Name": np.tile(names, 10)}).assign(**dict.fromkeys(headers, 1.5))
        return examine(frame)["Name"].inference.kind

    counties = "Autauga Baldwin Barbour Bibb Blount Bullock Coosa Etowah Escambia Tallapoosa".split()
    assert kind(counties, "Population 2020", "Median age") == kind(counties, "FIPS") == "category"
    for headers in (["Score"], ["Population", "Age"], ["FIPS", "Phone"], ["Population", "Customer since"]):
        assert kind(counties, *headers) == "personal"
    for people in (["John Smith", "Mary Jones", "Anna Berg"], ["Smith, John", "Jones, Mary", "Berg, Anna"]):
        assert kind(people, "Population") == "personal"
