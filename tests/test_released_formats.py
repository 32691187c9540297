"""Files that a released version wrote. Add one for each new format version, and never rewrite one."""

from pathlib import Path

import pytest

from tabunite import Synthesizer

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
