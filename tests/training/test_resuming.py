import itertools

import numpy as np
import pandas as pd
import pytest

from tabunite.models.registry import MODELS
from tabunite.privacy.policy import get_policy
from tabunite.privacy.statistics import Statistics
from tabunite.training.options import TrainOptions
from tabunite.training.savepoints import Savepoints

# GReaT's state is a gigabyte, too much to write again and again here.
TRAINED = [
    name for name, spec in MODELS.items() if not (spec.is_control or spec.holds_rows or name == "great")
]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("model", TRAINED)
def test_a_training_that_keeps_being_killed_ends_on_the_weights_of_an_unbroken_one(
    model, tmp_path, monkeypatch
):
    rng, spec = np.random.default_rng(0), MODELS[model]
    table = pd.DataFrame({"a": rng.normal(size=150), "b": pd.Categorical(rng.choice(list("xyz"), 150))})
    encoder = spec.encoder_class().fit(table, Statistics(get_policy("paper")))
    generator_class = spec.generator_class()
    recipe = generator_class.recipe_for("quick", 150) if hasattr(generator_class, "recipe_for") else None
    phases = [name for name in vars(recipe or Killed) if name.endswith("_steps") and name != "critic_steps"]
    settings = {"steps": 26} | dict.fromkeys(phases, 9)

    def fit(savepoints):
        options = TrainOptions("quick", settings=settings, savepoints=savepoints)
        generator, log = generator_class.train(encoder, encoder.encode(table), options)
        return generator.to_bundle()._digest(), log

    unbroken = fit(None)
    save, steps = Savepoints.save_if_due, itertools.count(1)

    def save_then_die(self, *, is_last):
        # The step after each save is lost, as it would be to a real kill.
        step = next(steps) % 8
        self._due = 0 if step == 7 else np.inf
        if step == 0:
            raise Killed
        save(self, is_last=is_last)

    monkeypatch.setattr(Savepoints, "save_if_due", save_then_die)
    for attempt in range(40):
        try:
            resumed = fit(Savepoints(tmp_path / "saved", 0))
            break
        except Killed:
            assert attempt < 39, "it makes no headway"
    assert attempt >= 3
    assert resumed == unbroken
