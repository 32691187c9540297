import re

import pytest

from tabunite.bench import chain
from tabunite.bench.launching import PROJECT, SUITES
from tabunite.bench.suite import load_suite
from tabunite.errors import TabUniteError

MIXED = """
effort = "quick"
seeds = [1, 2]
datasets = ["adult", { name = "mine", path = "data/mine.csv", target = "churn", rules = "a <= b" }]
models = ["real", { name = "i2bflow", effort = "high", settings = { steps = 5 }, sampler_steps = [4, 8] }]
"""


@pytest.fixture
def load(tmp_path):
    def load(text, **flags):
        (tmp_path / "suite.toml").write_text(text, encoding="utf-8")
        return load_suite(str(tmp_path / "suite.toml"), SUITES, flags)

    return load


def tried(suite, model, *fields):
    found = chain.trials(suite, suite.datasets[0].dataset(), model)
    return [tuple(getattr(trial, field) for field in fields) for trial in found]


def test_a_model_has_the_suites_options_unless_it_has_its_own(load):
    suite = load(MIXED)
    assert tried(suite, "real", "effort", "policy", "seed") == [("quick", "paper", 1), ("quick", "paper", 2)]
    assert tried(suite, "i2bflow", "effort", "policy", "seed", "sampler_steps") == [
        ("high", "safe", seed, steps) for seed in (1, 2) for steps in (4, 8)
    ]


def test_flags_beat_both_and_keep_an_entrys_details(load, tmp_path):
    suite = load(MIXED, datasets=["mine"], models=["i2bflow", "dicflow"], effort="normal", seeds=[7, 7])
    assert tried(suite, "i2bflow", "effort", "seed", "settings") == [("normal", 7, {"steps": 5})] * 2
    assert tried(suite, "dicflow", "effort", "seed") == [("normal", 7)]
    assert tried(suite, "real") == []
    (dataset,) = (entry.dataset() for entry in suite.datasets)
    assert (dataset.files, dataset.settings["rules"]) == ({"table": tmp_path / "data/mine.csv"}, ["a <= b"])


def test_flags_alone_make_a_suite_at_normal_effort():
    assert tried(load_suite(None, SUITES, {"datasets": ["adult"]}), "tabunite", "effort") == [("normal",)]


def test_the_default_suite_needs_no_download():
    assert not any(entry.dataset().source for entry in load_suite(None, SUITES).datasets)


@pytest.mark.parametrize(("page", "names"), [("pipeline", ["adult", "magic"]), ("datasets", ["customers"])])
def test_the_documented_suites_load(load, page, names):
    example, *_ = re.findall(r"```toml\n(.*?)```", (PROJECT / f"docs/{page}.md").read_text(), re.DOTALL)
    assert [entry.dataset().name for entry in load(example).datasets] == names


def test_a_file_from_windows(load):
    assert load("\ufeff" + MIXED.replace("\n", "\r\n")) == load(MIXED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "datasets: field required"),
        ("datasets = [", "not a TOML file"),
        ("datasets = []", "datasets: .*at least 1"),
        ("dataset = 'adult'", "unknown key 'dataset'; choose from: datasets"),
        ("datasets = 'adlt'", "datasets entry 1: unknown data set 'adlt'; choose from: adult"),
        ("datasets = ['adult', 'adult']", "listed twice"),
        ("datasets = 'adult'\nmodels = ['real', 'i2b']", "models entry 2: unknown model 'i2b'"),
        ("datasets = 'adult'\nmodels = [{name = 'real', datasets = 'magic'}]", "data set for real, 'magic'"),
        ("datasets = 'adult'\nmodels = [{name = 'real', generator = 'a.py:A'}]", "another name"),
        ("datasets = 'adult'\nmodels = [{name = 'a', generator = 'a.py'}]", "must be like 'file.py:Class'"),
        ("datasets = 'adult'\nmodels = [{name = 'real', limit_seconds = 5}]", "goes with a generator"),
        ("datasets = [{name = 'half', of = 'adlt'}]", "unknown data set 'adlt'"),
        ("datasets = 'adult'\nschedule = {timezone = 'Paris'}", "timezone 'Paris'"),
        ("datasets = 'adult'\neffort = 'fast'", "unknown effort 'fast'"),
        ("datasets = 'adult'\nmetrics = ['ks']", "metrics entry 1: unknown metric 'ks'"),
        ("datasets = 'adult'\nsamples = 0", "samples: input should be greater than 0"),
        ("datasets = 'adult'\nseeds = [true]", "seeds entry 1: input should be a valid integer"),
        ("datasets = [{name = 'adult', path = 'a.csv'}]", "give your file another name"),
        ("datasets = [{name = 'adult', target = 'sex'}]", "target goes with a path"),
        ("datasets = [{name = '../a', path = 'a.csv'}]", "must be up to 64"),
        ("datasets = [{name = 'a', path = 'a', holdout = 'b', test_share = 0.5}]", "not both"),
    ],
)
def test_a_mistake_gets_one_line(load, text, message):
    with pytest.raises(TabUniteError, match=rf"^\S*suite.toml.*{message}[^\n]*$"):
        load(text)
