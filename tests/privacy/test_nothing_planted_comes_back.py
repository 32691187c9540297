"""Values that one person alone holds are planted everywhere, and looked for in all that TabUnite makes."""

import json
import pickle
import pickletools
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer, read_table, read_tables, write_tables
from tabunite.bundle import Bundle
from tabunite.chain.encode import encode
from tabunite.chain.sample import Fitted
from tabunite.chain.train import train
from tabunite.cli.main import main
from tabunite.models.registry import MODELS
from tabunite.privacy.policy import SAFE
from tabunite.privacy.statistics import Statistics
from tabunite.settings import TableSettings
from tabunite.training.context import Context
from tabunite.training.options import TrainOptions

PEOPLE, DAY = 120, 86_400
NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e[-+]?\d+)?")
SHAREABLE = [name for name, spec in MODELS.items() if not spec.holds_rows]


@dataclass(frozen=True)
class Planted:
    frame: pd.DataFrame
    words: list[str]
    numbers: np.ndarray

    def found_in(self, text="", arrays=()):
        """Numbers are compared as numbers, at the precision that each artefact has."""
        found = [word for word in self.words if word.lower() in text.lower()]
        for array in (np.array(NUMBER.findall(text), float), *arrays):
            if array.dtype.kind in "iuf" and array.dtype.itemsize >= 4:
                found += self.numbers[np.isin(self.numbers.astype(array.dtype), np.abs(array))].tolist()
        return found


def plant(seed):
    """Everybody has a few rows, so that a threshold on rows would let each of these values through."""
    rng = np.random.default_rng(seed)
    word = "".join(rng.choice(list("bcdfgklmnprstvz"), 7))
    fees = rng.uniform(1e5, 9e5, PEOPLE).round(2)
    fees[0] *= 1000
    days = rng.integers(0, 15_000, PEOPLE)
    days[1] = -20_000 - rng.integers(5000)
    people = pd.DataFrame(
        {
            "number": rng.choice(10**8, PEOPLE, replace=False) + 10**8,
            "name": [
                f"Maria {word.title()}{'aeiou'[at % 5]}{'bdfgk'[at // 5 % 5]}{'lmnrs'[at // 25]}"
                for at in range(PEOPLE)
            ],
            "contact": [f"{word}{at}@mail.test" for at in range(PEOPLE)],
            "phone": [f"+44 7700 {each:06}" for each in rng.choice(10**6, PEOPLE, replace=False)],
            "born": np.datetime64("1970-01-01") + days,
            "fee": fees,
            "fine": np.where(np.arange(PEOPLE) == 2, rng.integers(10**6, 10**7), 0),
            "job": np.where(
                np.arange(PEOPLE) == 3, f"{word} tamer", rng.choice(["cook", "nurse", "clerk"], PEOPLE)
            ),
            "risk": np.where(
                np.arange(PEOPLE) == 4, "critical", rng.choice(["low", "medium", "high"], PEOPLE)
            ),
            "zip": np.where(
                np.arange(PEOPLE) == 5,
                rng.integers(9_100_000, 9_900_000),
                rng.choice([1011500, 2009500], PEOPLE),
            ),
            "remark": [f"Asked about {word} and then about invoice {at} again." for at in range(PEOPLE)],
        }
    )
    frame = people.loc[people.index.repeat(np.r_[np.full(12, 6), np.full(PEOPLE - 12, 2)])].reset_index(
        drop=True
    )
    frame["pulse"] = rng.integers(50, 120, len(frame)).astype(object)
    frame.loc[:5, "pulse"] = f"{word} refused"
    numbers = [*people["number"], *fees, people["fine"][2], people["zip"][5], -days[1] * DAY]
    words = [word, "critical", str(people["born"][1].date()), *people["phone"]]
    return Planted(frame, words, np.array(numbers, float))


def in_a_model(planted, path):
    bundle = Bundle.load(path)
    return planted.found_in(json.dumps(bundle.meta, ensure_ascii=False), bundle.arrays.values())


def in_a_pickle(planted, model):
    """Every string and number in the stream, and every buffer read as each type of number."""
    atoms = [argument for _, argument, _ in pickletools.genops(pickle.dumps(model)) if argument is not None]
    buffers = [bytes(each) for each in atoms if isinstance(each, bytes | bytearray)]
    arrays = [np.frombuffer(each, dtype) for each in buffers if len(each) % 8 == 0 for dtype in ("f8", "i8")]
    texts = [each.decode("latin-1") for each in buffers]
    words = [word for word in planted.words if any(word in text.lower() for text in texts)]
    return words + planted.found_in(
        " ".join(str(each) for each in atoms if not isinstance(each, bytes | bytearray)), arrays
    )


def in_a_file(planted, path):
    if path.suffix == ".xlsx":
        with zipfile.ZipFile(path) as book:
            return planted.found_in(" ".join(book.read(name).decode() for name in book.namelist()))
    return planted.found_in(path.read_text("utf-8"))


@pytest.mark.parametrize("model", [name for name in SHAREABLE if name != "great"])
def test_no_model_keeps_or_gives_a_planted_value(model, tmp_path):
    planted = plant(SHAREABLE.index(model))
    planted.frame.to_csv(tmp_path / "in.csv", index=False)
    recipe = {} if MODELS[model].is_control else {"steps": 3}
    fitted = Synthesizer(model, "quick", settings=recipe).fit(read_table(tmp_path / "in.csv"))
    fitted.save(tmp_path / "model")
    assert in_a_model(planted, tmp_path / "model") == in_a_pickle(planted, fitted) == []
    assert planted.found_in(Synthesizer.load(tmp_path / "model").sample(200, seed=0).to_csv()) == []


@pytest.mark.parametrize("shape", ["history", "related tables"])
def test_no_planted_value_survives_among_rows_that_hang_together(shape, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    planted = plant(50)
    frame = planted.frame.assign(pulse=np.random.default_rng(0).integers(50, 120, len(planted.frame)))
    source, output = ("in.csv", "out.csv") if shape == "history" else ("in", "out")
    if shape == "history":
        frame.to_csv(source, index=False)
    else:
        own = ["number", "name", "contact", "phone", "born", "job"]
        wards = {"ward_id": [1, 2, 3], "name": ["North", "South", "East"], "head": frame["name"].unique()[:3]}
        visits = frame.drop(columns=own[1:]).assign(ward_id=np.arange(len(frame)) % 3 + 1)
        tables = {"patients": frame[own].drop_duplicates(), "visits": visits, "wards": pd.DataFrame(wards)}
        write_tables(tables, "in/*.csv")
    model = Synthesizer(effort="quick", settings={"steps": 3})
    model.fit(read_table(source) if shape == "history" else read_tables(source)).save("model")
    assert model.history or model.keys.owner("visits").table == "patients"
    assert main(["inspect", source, "--json", "--write-config", "job.toml"]) == 0
    assert main(["sample", "model", "-o", output, "--scale", "3", "--seed", "0"]) == 0
    assert in_a_model(planted, Path("model")) == in_a_pickle(planted, model) == []
    assert planted.found_in("".join(capsys.readouterr())) == []
    for path in (Path("job.toml"), *Path().glob("out.csv"), *Path().glob("out/*")):
        assert in_a_file(planted, path) == [], path


def test_the_language_model_keeps_no_planted_value(tmp_path):
    """It writes no whole row until it has trained for long, so only what it stores is searched."""
    pytest.importorskip("be_great")
    planted, spec = plant(0), MODELS["great"]
    encoded = encode(planted.frame.drop(columns="pulse"), TableSettings(), SAFE, spec.encoder_class())
    options = TrainOptions(
        "quick", settings={"steps": 1, "batch": 4}, context=Context(SAFE, people=encoded.people)
    )
    generator, _ = train(spec.generator_class(), encoded.encoder, encoded.arrays, options)
    Fitted(encoded.schema, encoded.encoder, generator).to_bundle().save(tmp_path / "model")
    assert in_a_model(planted, tmp_path / "model") == []


def save(planted, layout):
    word, frame = planted.words[0], planted.frame
    title = f"Records kept by Maria {word.title()} ({word}@mail.test)"
    if layout == "workbook":
        with pd.ExcelWriter("in.xlsx") as book:
            frame.to_excel(book, sheet_name=f"Maria {word.title()}", index=False, startrow=2)
            book.book.active["A1"] = title
        return "in.xlsx"
    if layout == "text alone":
        frame = frame[["name", "contact", "job"]].drop_duplicates()
    text = frame.to_csv(index=False, header=layout == "title")
    Path("in.csv").write_text(f"{title}\n{text}" if layout == "title" else text)
    return "in.csv"


@pytest.mark.parametrize(
    ("seed", "layout"), list(enumerate(["title", "no header", "text alone", "workbook"], 100))
)
def test_no_command_writes_or_says_a_planted_value(layout, seed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    planted, options = plant(seed), ("--model", "independent", "--seed", "0")
    source = save(planted, layout)
    output = f"out{Path(source).suffix}"
    assert main(["inspect", source, "--json", "--write-config", "job.toml"]) == 0
    assert main(["synth", source, "-o", output, "--report", "report.html", *options]) == 0
    assert main(["fit", source, "-o", "model", *options]) == 0
    assert main(["evaluate", source, source, "--json", "--report", "copy.html"]) == 1
    assert main(["synth", source, "-o", output, "--drop", "absent"]) == 2
    assert planted.found_in("".join(capsys.readouterr())) == in_a_model(planted, Path("model")) == []
    for name in (output, "job.toml", "report.html", "copy.html"):
        assert in_a_file(planted, Path(name)) == [], name


@pytest.mark.parametrize("answer", ["range", "sorted"])
def test_the_search_finds_a_number_in_the_header_or_in_a_tensor(answer, tmp_path, monkeypatch):
    honest = getattr(Statistics, answer)
    monkeypatch.setattr(Statistics, answer, lambda self, column: honest(self.exact(), column))
    planted = plant(0)
    fitted = Synthesizer("independent").fit(planted.frame.drop(columns="pulse"))
    fitted.save(tmp_path / "model")
    assert (
        set(planted.frame["fee"])
        & set(in_a_model(planted, tmp_path / "model"))
        & set(in_a_pickle(planted, fitted))
    )
