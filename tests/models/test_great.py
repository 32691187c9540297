import random
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from tabunite import Synthesizer, TabUniteError
from tabunite.bundle import Bundle
from tabunite.encoding.plain import PlainEncoder
from tabunite.models.baselines.great import GReaT
from tabunite.privacy.policy import get_policy
from tabunite.privacy.statistics import Statistics
from tabunite.training.options import TrainOptions

AWKWARD = ["a, b", "a; b", "it is", "None", "placeholder", "", " ", "é\n字", "<|endoftext|>", "?"]


@pytest.fixture(scope="module")
def text():
    pytest.importorskip("be_great")
    from tabunite.models.baselines import great_text

    return great_text


@pytest.fixture(scope="module")
def tiny_llm(text, tmp_path_factory):
    """A folder with a small untrained GPT-2, whose tokenizer knows a few whole words."""
    from tokenizers import ByteLevelBPETokenizer
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

    folder, pieces = tmp_path_factory.mktemp("llm"), ByteLevelBPETokenizer()
    corpus = ["size is small, weight is None, size is large", "weight"] * 2
    pieces.train_from_iterator(corpus, special_tokens=["<|endoftext|>"], show_progress=False)
    pieces.save(str(folder / "tokenizer.json"))
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), eos_token="<|endoftext|>"
    )
    tokenizer.save_pretrained(folder)
    config = GPT2Config(vocab_size=len(tokenizer), n_positions=64, n_embd=32, n_layer=2, n_head=2)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        GPT2LMHeadModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def parcels():
    is_large = np.arange(200) % 4 == 0
    weight = np.where(is_large, 7.0 + np.arange(200) % 3, np.nan)
    return pd.DataFrame({"size": pd.Categorical(np.where(is_large, "large", "small")), "weight": weight})


def encoded(table):
    encoder = PlainEncoder.fit(table, Statistics(get_policy("paper")))
    return encoder, encoder.encode(table)


def fit(table, llm, seed=0, **settings):
    settings = {"llm": llm, "batch": 16, "learning_rate": 5e-3} | settings
    return GReaT.train(*encoded(table), TrainOptions("quick", seed, settings))[0]


@pytest.fixture(scope="module")
def fitted(parcels, tiny_llm):
    return fit(parcels, tiny_llm, steps=150)


@pytest.mark.parametrize("guided", [True, False])
def test_it_learns_which_rows_have_a_gap(fitted, guided):
    sample = replace(fitted, recipe=replace(fitted.recipe, guided=guided)).sample(300, seed=0)
    is_large = sample["size"] == "large"
    assert len(sample) == 300
    assert is_large.mean() == pytest.approx(0.25, abs=0.08)
    assert (sample["weight"].between(7, 9) == is_large).mean() > 0.95


def test_a_saved_model_needs_no_pretrained_one(fitted, tmp_path):
    replace(fitted, recipe=replace(fitted.recipe, llm="/gone")).to_bundle().save(tmp_path / "model")
    loaded = GReaT.from_bundle(Bundle.load(tmp_path / "model"), fitted.encoder)
    pd.testing.assert_frame_equal(loaded.sample(50, seed=1), fitted.sample(50, seed=1))
    assert not loaded.sample(50, seed=2).equals(fitted.sample(50, seed=1))


def test_a_seed_fixes_the_weights_and_spares_the_callers_random_state(parcels, tiny_llm):
    before = random.getstate(), torch.get_rng_state().tolist()
    first, again, other = (fit(parcels, tiny_llm, seed, steps=3, dropout=True) for seed in (1, 1, 2))
    digests = [model.to_bundle()._digest() for model in (first, again, other)]
    assert digests[0] == digests[1] != digests[2]
    assert (random.getstate(), torch.get_rng_state().tolist()) == before


def test_only_the_weights_depend_on_the_numbers(tiny_llm):
    tables = (pd.DataFrame({"weight": numbers}) for numbers in ([123.0, 321.0], [456.0, 987.0]))
    one, other = (fit(table, tiny_llm, steps=1).to_bundle() for table in tables)
    assert one.meta == other.meta


@pytest.mark.parametrize(
    "columns", [{"size": pd.Categorical(["small", "large"] * 8)}, {"weight": [1.0, 2.0] * 8, "size": 3.0}]
)
def test_a_table_of_one_kind(columns, tiny_llm):
    table = pd.DataFrame(columns)
    sample = fit(table, tiny_llm, steps=60).sample(40, seed=0)
    assert sample.isin({name: list(column) for name, column in table.items()}).all(axis=1).mean() > 0.8


def test_awkward_names_and_numbers_come_back(text, tiny_llm):
    numbers = [0.5, -3.0, 1e-9, 1_700_000_001.0, 1e30, np.nan, 0.0, 12.25, 7.0, 8.0, 9.0]
    table = pd.DataFrame({"a, is": pd.Categorical([*AWKWARD, None]), "a; is": numbers})
    model, cells = fit(table, tiny_llm, steps=1), encoded(table)[1]["cells"]
    vocabulary = model.llm.vocabulary
    sentences = text.Sentences(model.grammar.spell(cells), vocabulary).shuffled(list(range(len(table))))
    np.testing.assert_array_equal(model.grammar.read(list(map(vocabulary.decode, sentences))), cells)


def test_numbers_are_compact(text):
    encoder, arrays = encoded(pd.DataFrame({"x": [40.0, 0.1 + 0.2, 1 / 3, 1234567890.0]}))
    words = text.Grammar.fit(encoder, arrays["cells"]).spell(arrays["cells"])
    assert list(words["x"]) == ["40", "0.3", "0.3333333", "1234567890"]


def test_flawed_sentences_are_dropped(text, parcels):
    encoder, arrays = encoded(parcels.dropna())
    flawed = ["", "size is large", "size is huge, weight is 1", "size is None, weight is 1"]
    flawed += [f"size is large, weight is {word}" for word in ("1.2.3", "None", "1e999")]
    cells = text.Grammar.fit(encoder, arrays["cells"]).read([*flawed, "weight is 8, size is small"])
    assert cells.tolist() == [[1, 8]]


def test_a_model_that_writes_nonsense_gives_up(parcels, tiny_llm):
    with pytest.raises(TabUniteError, match=r"only 0 of the \d+ rows.*valid"):
        fit(parcels, tiny_llm, steps=1, learning_rate=0, guided=False).sample(5, seed=0)


def test_a_row_too_long_for_the_model_is_refused(tiny_llm):
    with pytest.raises(TabUniteError, match=r"tokens and .* reads 64"):
        fit(pd.DataFrame(np.ones((2, 30))).add_prefix("column"), tiny_llm)


def test_a_folder_without_a_model_is_named(text, parcels, tmp_path):
    with pytest.raises(TabUniteError, match="setting llm: cannot load"):
        fit(parcels, str(tmp_path))


def test_without_the_extra_it_says_how_to_install_it(parcels, monkeypatch):
    monkeypatch.setitem(sys.modules, "be_great", None)
    with pytest.raises(TabUniteError, match=r"pip install 'tabunite\[great\]'"):
        Synthesizer("great").fit(parcels)
