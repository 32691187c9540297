from dataclasses import replace

import pytest

from tabunite.bench.chain import Trial
from tabunite.bench.papers.selection import select_trials
from tabunite.bench.papers.specs import SPECS
from tabunite.datasets.catalog import get_dataset

ADULT = get_dataset("adult")
HALF = replace(ADULT, name="adult-half", of="adult", test_share=0.5)
SMALL = replace(ADULT, name="adult-1000", of="adult", train_rows=1000)
BEIJING, CENSUS, RINGS = map(get_dataset, ("beijing", "census-synthetic", "olympic"))


def trial(dataset, model, sampler_steps=None):
    return Trial(dataset, model, "quick", "paper", {}, 0, sampler_steps, 0)


TRIALS = {
    "main": trial(ADULT, "i2bflow"),
    "needless subset": trial(SMALL, "i2bflow"),
    "subset": trial(SMALL, "ctgan"),
    "half": trial(HALF, "i2bflow"),
    "swept": trial(ADULT, "i2bflow", 4),
    "ablation": trial(BEIJING, "dicflow"),
    "baseline": trial(BEIJING, "ctgan"),
    "ours": trial(BEIJING, "tabunite"),
    "control": trial(BEIJING, "independent"),
    "census": trial(CENSUS, "dicflow"),
    "rings": trial(RINGS, "dicflow", 4),
    "plain rings": trial(RINGS, "dicflow"),
}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("table_1", {"main", "subset", "ablation", "baseline", "ours", "control"}),
        ("table_2", {"ablation", "ours", "census"}),
        ("table_9", {"ablation", "baseline", "ours"}),
        ("table_15", {"half"}),
        ("figure_3", {"rings", "plain rings"}),
        ("figure_4", {"swept"}),
    ],
)
def test_each_report_takes_its_own_trials(name, expected):
    chosen = select_trials(SPECS[name], TRIALS.values())
    assert {role for role, each in TRIALS.items() if each in chosen} == expected
