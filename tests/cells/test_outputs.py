import json
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tabunite import Synthesizer, TabUniteError, read_table, write_table
from tabunite.cli.main import main
from tabunite.schema.summary import disclosures, warnings
from tests.cells.examples import COLOURS, STRUCTURED, dose, event, interval, moment, table, ticked


def fitted(frame, **keys):
    return Synthesizer("independent", config=keys).fit(frame)


def numbers(cells):
    return cells.str.extractall(r"(\d+)")[0].astype(int).unstack()


def test_an_estimate_stays_inside_its_interval(look_alike):
    estimate, low, high = numbers(look_alike(table(interval))["cell"]).to_numpy().T
    assert ((low < estimate) & (estimate < high)).all()


def test_rules_that_only_say_which_parts_a_form_has_are_not_kept():
    frame = table(dose, empty=0.1).assign(estimate=table(interval, empty=0.1, seed=1)["cell"])
    rules = {rule.describe() for rule in fitted(frame).schema.rules}
    assert "estimate.2 < estimate.1" in rules and not any(
        "empty" in each or "filled" in each for each in rules
    )


def test_each_unit_keeps_its_share_and_its_range(look_alike):
    amounts = look_alike(table(dose), 2000)["cell"].str.split(expand=True).astype({0: float}).groupby(1)[0]
    assert amounts.size()["mg"] / 2000 == pytest.approx(0.6, abs=0.08)
    assert amounts.max()["g"] < 4 and amounts.median()["mg"] > 300


def test_durations_pass_a_day_as_often_as_the_real_ones(look_alike):
    hours, minutes, _ = numbers(look_alike(table(STRUCTURED["long clock"][1]))["cell"]).to_numpy().T
    assert (hours >= 24).mean() == pytest.approx(0.2, abs=0.08) and minutes.max() < 60


def test_dates_keep_their_spellings_shares_and_obey_rules(look_alike):
    frame = table(moment, 500).rename(columns={"cell": "start"}).astype({"start": "M8[s]"})
    end = frame["start"].dt.normalize() + pd.to_timedelta(np.arange(500) % 30 + 1, "D")
    frame["end"] = end.dt.strftime("%Y-%m-%d").where(np.arange(500) % 10 < 7, end.dt.strftime("%d/%m/%Y"))
    made = look_alike(frame, 1000, where="end>=2022-06-01")
    iso, slashed = (pd.to_datetime(made["end"], format=f, errors="coerce") for f in ("%Y-%m-%d", "%d/%m/%Y"))
    assert slashed.notna().mean() == pytest.approx(0.3, abs=0.05)
    assert (iso.fillna(slashed) > made["start"]).all() and iso.min() >= pd.Timestamp("2022-06-01")


def test_a_zones_abbreviation_follows_the_season(look_alike):
    cells = look_alike(table(STRUCTURED["seasons"][1]))["cell"]
    assert cells[cells.str.contains("Jul")].str.contains("EDT").unique().tolist() == [True]
    assert cells[cells.str.contains("Jan")].str.contains("EST").unique().tolist() == [True]


def test_dates_that_read_both_ways_are_refused_until_the_order_is_given():
    frame = table(lambda r: moment(r).replace(day=r.integers(1, 12)).strftime(r.choice(["%F", "%d/%m/%Y"])))
    with pytest.raises(TabUniteError, match=r"'cell'.*--day-first"):
        fitted(frame)
    assert "{dd}/{mm}/{Y}" in fitted(frame, day_first=True).schema.structures.by_name["cell"].forms


def test_ticks_keep_their_rates_and_their_order(look_alike):
    frame = table(lambda rng: ";".join(ticked(rng)), 600)
    made = look_alike(frame, 2000)["cell"]
    assert (made.str.get_dummies(";").mean() - frame["cell"].str.get_dummies(";").mean()).abs().max() < 0.06
    assert all(each == sorted(each, key=COLOURS.index) for each in made.str.split(";"))


def test_lists_of_one_length_keep_it(look_alike):
    made = look_alike(table(lambda rng: " > ".join(rng.permutation(COLOURS)[:3])))["cell"].str.split(" > ")
    assert {len(set(each)) for each in made} == {3}


def test_ids_names_and_emails_in_a_record_are_made_up(look_alike):
    def order(rng):
        name = str(rng.choice(["Zoltan Kiss", "Imre Nagy", "Ewa Kot"]))
        return {"id": int(rng.integers(1e6, 9e6)), "name": name, "mail": f"u{rng.integers(1e6)}@corp.com"}

    frame = table(lambda rng: json.dumps(order(rng)))
    real, made = (pd.DataFrame(map(json.loads, each["cell"])) for each in (frame, look_alike(frame)))
    assert list(made) == ["id", "name", "mail"] and made["id"].dtype == int
    assert not any(made[key].isin(real[key]).any() for key in made)


def test_parquet_lists_and_structs_come_back_as_such(tmp_path):
    rng = np.random.default_rng(0)
    cells = {
        "event": [event(rng) if row % 9 else None for row in range(300)],
        "lines": [[{"count": int(n)} for n in rng.integers(9, size=rng.integers(3))] for _ in range(300)],
        "vector": rng.normal(size=(300, 20)).round(3).tolist(),
    }
    counts = [{key: int(rng.integers(9)) for key in ticked(rng)} for _ in range(300)]
    cells["counts"] = pa.array(counts, pa.map_(pa.string(), pa.int16()))
    pq.write_table(pa.table(cells), tmp_path / "real.parquet")
    made = fitted(read_table(tmp_path / "real.parquet")).sample(seed=0)
    write_table(made, tmp_path / "made.parquet")
    real, written = (pq.read_schema(tmp_path / f"{name}.parquet") for name in ("real", "made"))
    assert written.types == real.types
    for name in ("made.csv", "made.xlsx"):
        write_table(made, tmp_path / name)
        assert read_table(tmp_path / name)["lines"].map(json.loads).tolist() == made["lines"].tolist()


def test_json_lines_keep_their_lists_and_records(tmp_path):
    table(event).to_json(tmp_path / "real.jsonl", orient="records", lines=True)
    write_table(fitted(read_table(tmp_path / "real.jsonl")).sample(seed=0), tmp_path / "made.jsonl")
    events = [json.loads(line)["cell"] for line in (tmp_path / "made.jsonl").read_text().splitlines()]
    assert all(set(each["tags"]) <= set(COLOURS) and each["box"]["open"] in (True, False) for each in events)
    assert len({each["dose"] for each in events}) > 50


def test_codes_of_many_shapes_keep_their_shapes_and_long_ones_are_fresh():
    def ticket(rng):
        return str(
            rng.choice(
                [f"PC {rng.integers(1e4, 1e5)}", f"A/5 {rng.integers(1e3, 1e4)}", rng.integers(1e5, 1e6)]
            )
        )

    frame = table(ticket, 400).assign(
        cabin=table(lambda rng: f"{rng.choice(list('ABCD'))}{rng.integers(1, 140)}", 400)["cell"]
    )
    made = fitted(frame, person=False).sample(600, seed=0)
    assert set(made["cell"].str.replace(r"\d", "9", regex=True)) == {"PC 99999", "A/9 9999", "999999"}
    assert not made["cell"].isin(frame["cell"]).any()
    assert made["cabin"].str.fullmatch(r"[A-D](?:[1-9]\d?|1[0-3]\d)").all()


def test_rare_places_beside_a_common_one_become_a_placeholder_and_not_filler():
    def place(rng):
        town = "".join(rng.choice(["ash", "bur", "ford", "ley", "mor", "ton", "wick"], 4)).title()
        return "Port Royal / Quay" if rng.random() < 0.15 else f"{town} Harbour / Quay"

    model = fitted(table(place))
    shares = model.sample(1000, seed=0)["cell"].value_counts(normalize=True)
    assert shares.to_dict() == pytest.approx({"(other)": 0.85, "Port Royal / Quay": 0.15}, abs=0.06)
    assert warnings(model.schema) == ["column 'cell': all but 1 common text(s) become (other)"]


def test_a_common_comment_is_a_label_and_the_others_become_filler():
    common = ["No problems with the delivery at all.", "Please call John Smith about this one."]
    frame = table(
        lambda r: str(r.choice([*common, f"The parcel came {r.integers(1e4)} days late and was wet."]))
    )
    model = fitted(frame)
    made = model.sample(1000, seed=0)["cell"]
    assert (made == common[0]).mean() == pytest.approx(1 / 3, abs=0.08)
    assert not made.str.contains("John|parcel").any()
    assert warnings(model.schema) == ["column 'cell': all but 1 common text(s) become filler"]
    declared = fitted(frame, kinds={"cell": "text"})
    assert common[0] not in set(declared.sample(seed=0)["cell"])
    assert warnings(declared.schema) == ["column 'cell' is free text, and becomes filler"]


def test_what_is_left_out_is_counted_in_warnings():
    frame = table(dose).assign(ticks=table(lambda rng: ";".join(ticked(rng)))["cell"])
    frame.loc[:2, ["cell", "ticks"]] = ["7 drops", "Red;Mauve"]
    assert warnings(fitted(frame).schema) == [
        "column 'cell': 3 cell(s) are written in a rare way, and were not learned",
        "column 'ticks': 3 cell(s) have rare or personal keys or items, which are left out",
    ]


def test_conditions_name_a_part_a_whole_cell_or_an_empty_one():
    model = fitted(table(dose, empty=0.1))
    assert model.sample(50, where="cell.g>=3")["cell"].str.fullmatch(r"3\.\d g").all()
    assert set(model.sample(20, where="cell=2.5 g")["cell"]) == {"2.5 g"}
    assert model.sample(20, where="cell=")["cell"].isna().all()
    with pytest.raises(TabUniteError, match=r"'cell\.mg', 'cell\.g'"):
        model.sample(5, where="cell>3")


def test_imputing_fills_whole_cells_and_leaves_the_others():
    frame = table(interval, empty=0.1).assign(event=table(event, empty=0.1, seed=1)["cell"])
    filled = Synthesizer(effort="quick", max_seconds=0.3).fit(frame).impute(frame)
    assert filled["cell"].str.fullmatch(r"\d+ \[\d+-\d+\]").all()
    assert all("os" in each for each in filled["event"])
    assert filled.mask(frame.isna(), None).equals(frame)


def test_inspect_shows_the_structure_and_its_settings_give_the_same_rows(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sorts = ("interval", "record", "two spellings", "long clock", "ticks")
    cells = {sort: table(STRUCTURED[sort][1], seed=at)["cell"] for at, sort in enumerate(sorts)}
    pd.DataFrame(cells).to_csv("real.csv", index=False)
    main(["inspect", "real.csv", "--kind", "record.retries=category", "--write-config", "c.toml"])
    assert re.search(r"interval +structured +numbers in '\{\} \[\{\}-\{\}\]'", capsys.readouterr().out)
    for name, flags in (("a.csv", ["--kind", "record.retries=category"]), ("b.csv", ["--config", "c.toml"])):
        main(["synth", "real.csv", "-o", name, "--model", "independent", "--seed", "1", *flags])
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()


def test_a_column_without_a_structure_cannot_be_declared_to_have_one():
    with pytest.raises(TabUniteError, match="'fee' cannot be of kind structured"):
        fitted(table(dose), kinds={"fee": "structured"})


def test_helper_columns_never_collide_with_the_users(look_alike, rng):
    visit = pd.Series(rng.choice(pd.bdate_range("2021-01-01", periods=700), 900))
    visit += pd.to_timedelta(rng.integers(9 * 60, 17 * 60, 900), "min")
    frame = pd.DataFrame({"visit": visit, "left": visit + pd.to_timedelta(rng.integers(5, 90, 900), "min")})
    helpers = ["visit (weekday)", "visit (time of day)", "left (after visit)"]
    frame[["a", "b", "c"]] = rng.integers(-900, -100, (900, 3))
    clashing = frame.set_axis(["visit", "left", *helpers], axis=1)
    for where in (None, "visit=2021-03-01..2021-03-05"):
        made = look_alike(clashing, 50, where=where)
        assert made.set_axis(frame.columns, axis=1).equals(look_alike(frame, 50, where=where))


def test_one_line_names_every_column_that_is_made_up(rng):
    frame = table(
        lambda r: str(r.choice(["Fine.", f"It came {r.integers(1e4)} days late and was wet."])), 200
    )
    frame["lot"] = [f"QX{each}Z" for each in rng.choice(9000, 200, replace=False) + 1000]
    frame["mail"] = [f"user{each}@corp.test" for each in range(200)]
    frame["size"] = rng.integers(1, 9, 200)
    assert disclosures(fitted(frame).schema)[-1] == (
        "made up: fresh ids in 'lot'; stand-ins in 'mail'; filler text in parts of 'cell'"
    )
    assert disclosures(fitted(frame[["size"]]).schema) == []


def test_codes_of_a_rare_shape_count_to_their_kin():
    def ticket(rng):
        rare = "".join(rng.choice(list("KLMNOQRSTW"), 3))
        head = rng.choice(["", "PC ", "CA ", f"C.A./{rare} ", f"{rare} "], p=[0.6, 0.1, 0.1, 0.1, 0.1])
        return f"{head}{rng.integers(1e4, 1e5)}"

    made = fitted(table(ticket, 1500), person=False).sample(3000, seed=0)["cell"]
    assert made.str.isdigit().mean() == pytest.approx(0.6, abs=0.04)
    assert made.str.startswith("CA").mean() > 1.4 * made.str.startswith("PC").mean()


def test_short_codes_that_say_who_a_person_is_are_fresh_but_in_range(rng):
    rooms = [f"{deck}{n}" for deck, top in (("C", 150), ("D", 60)) for n in rng.permutation(top)[:30] + 1]
    frame = pd.DataFrame({"room": [*rooms, "F2", "F4", "F33", "F38", "F69"], "fare": rng.random(65).round(4)})
    frame = pd.concat([frame, frame[::2]], ignore_index=True).assign(age=rng.integers(9, 70, 98))
    model = fitted(frame)
    made = model.sample(2000, seed=0)["room"]
    assert model.schema.person.columns == ["room"]
    assert not made.isin(frame["room"]).any() and made.nunique() > 15
    highest = made.str[1:].astype(int).groupby(made.str[0]).max()
    assert (highest <= pd.Series({"C": 150, "D": 60, "F": 99})).all()


def test_empty_cells_use_no_ids_up(rng):
    ids = pd.Series(rng.choice(9000, 1000, replace=False) + 1000).map("T-{}".format)
    model = fitted(
        pd.DataFrame({"tag id": ids.where(rng.random(1000) < 0.05), "age": rng.integers(9, 70, 1000)})
    )
    made = model.sample(20_000, seed=0)["tag id"].dropna()
    assert made.is_unique and made.str.fullmatch(r"T-\d{4}").all()
