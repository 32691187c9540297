"""Files that a released version wrote. Add one for each new format version, and never rewrite one."""

from pathlib import Path

import pytest

from tabunite import Synthesizer, TabUniteError, write_table

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("name", ["format-1-tabunite", "format-1-i2bflow"])
def test_a_released_model_still_draws_its_table(name):
    sample = Synthesizer.load(RELEASED / f"{name}.tabunite").sample(2000, seed=0)
    assert list(sample) == ["parcel_id", "sent", "size", "weight", "items"]
    assert sample["parcel_id"].str.fullmatch(r"P-\d+").all() and sample["parcel_id"].is_unique
    assert set(sample["sent"].dt.year) == {2024}
    means = sample.groupby("size")[["weight", "items"]].mean().loc[["small", "medium", "large"]]
    assert means["weight"].tolist() == pytest.approx([10, 20, 30], abs=2.5)
    assert means["items"].tolist() == pytest.approx([2, 4, 6], abs=0.7)


def test_the_default_model_of_format_1_is_the_state_flow():
    assert Synthesizer.load(RELEASED / "format-1-tabunite.tabunite").model == "stateflow"


def test_every_column_and_rule_of_format_1_gives_the_bytes_that_it_gave(tmp_path):
    """The CSV file is what 0.2.0 wrote for this seed."""
    Synthesizer.load(RELEASED / "format-1-rules.tabunite").save(tmp_path / "format-2")
    for model in (RELEASED / "format-1-rules.tabunite", tmp_path / "format-2"):
        write_table(Synthesizer.load(model).sample(30, seed=0), tmp_path / "out.csv")
        assert (tmp_path / "out.csv").read_bytes() == (RELEASED / "format-1-rules.csv").read_bytes()
    assert b"Column" not in (tmp_path / "format-2").read_bytes()


@pytest.mark.parametrize("resaved", [False, True], ids=["format 1", "format 2"])
def test_an_edited_header_is_refused_in_one_line(resaved, tmp_path):
    path = RELEASED / "format-1-tabunite.tabunite"
    if resaved:
        Synthesizer.load(path).save(path := tmp_path / "format-2")
    whole = path.read_bytes()
    tensors = whole.index(b'"encoder/')
    header = range(tensors, 8 + int.from_bytes(whole[:8], "little") - 8)
    edits = [whole[:at] + b"I" + whole[at + 1 :] for at in header if whole[at : at + 3] in (b"F32", b"F64")]
    edits += [
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (*range(0, tensors, 97), *header[::7])
    ]
    for edited in edits:
        (tmp_path / "edited").write_bytes(edited)
        with pytest.raises(TabUniteError, match=r"damaged|newer"):
            Synthesizer.load(tmp_path / "edited")
