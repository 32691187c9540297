"""What each ingredient of `stateflow` is worth: the XGBoost C2ST with that one taken out.

    python benchmarks/ablation.py

Test rows play no part.
"""

import argparse
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from model_tables import load_case

from tabunite import Synthesizer
from tabunite.encoding import states
from tabunite.encoding.curve import QuantileCurve
from tabunite.metrics.scoring import score
from tabunite.models.stateflow.network import Network, Posterior

_forward, _levels_of = Network.forward, QuantileCurve.levels_of


def _without_closed_form(*arguments: Any) -> Posterior:
    posterior = _forward(*arguments)
    return posterior._replace(own=torch.zeros_like(posterior.own))


def _without_spread(curve: QuantileCurve, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    middle = np.mean(_levels_of(curve, values), axis=0)
    return middle, middle


Change = Callable[[], AbstractContextManager[Any]]
VARIANTS: dict[str, tuple[dict[str, Any], Change]] = {
    "everything": ({}, nullcontext),
    "no closed-form logits": ({}, lambda: patch.object(Network, "forward", _without_closed_form)),
    "no number states": ({}, lambda: patch.multiple(states.StateEncoder, MOST_STATES=0, STATE_SHARE=2)),
    "ties not spread": ({}, lambda: patch.object(QuantileCurve, "levels_of", _without_spread)),
    "no links": ({}, lambda: patch.object(states, "find_links", lambda _: [])),
    "one sine, not eight": ({"frequencies": 1}, nullcontext),
    "AdamW, not Shampoo": ({"shampoo": False}, nullcontext),
    "no renewed noise": ({"noise": 0.0}, nullcontext),
    "no guidance": ({"guidance": 1.0}, nullcontext),
    "no calibration": ({"calibrate": False}, nullcontext),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", nargs="+", default=["adult", "default"])
    parser.add_argument("--effort", default="quick")
    arguments = parser.parse_args()
    cases = [load_case(name) for name in arguments.table]
    print("| |" + "".join(f" {name} C2ST | shape % |" for name in arguments.table))
    print("| --- " * (1 + 2 * len(cases)) + "|")
    for variant, (settings, change) in VARIANTS.items():
        cells = []
        for case in cases:
            with change():
                model = Synthesizer("stateflow", effort=arguments.effort, settings=settings).fit(
                    case.train, kinds=case.kinds
                )
                sample = model.sample(seed=0)
            scores = score(case.train, sample, kinds=case.kinds, only=["c2st_xgboost", "shape_error"]).metrics
            cells += [f"{scores['c2st_xgboost']:.3f}", f"{scores['shape_error']:.2f}"]
        print(f"| {variant} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
