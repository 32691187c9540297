"""Check that a GPU and the CPU agree, and time both papers' main models and the default on the GPU.

With `--device cpu` it is a trial of this script alone. It exits with 1 if the devices disagree.
"""

import argparse
import os
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import flow_speed
import pandas as pd
import torch
from measuring import markdown_row, timed

from tabunite import Synthesizer
from tabunite.datasets.catalog import get_dataset
from tabunite.datasets.loading import load_split
from tabunite.metrics.scoring import score
from tabunite.models.paper.mlp import PaperMLP
from tabunite.models.paper.model import Recipe
from tabunite.training.hardware import Hardware

_MODELS = ("tabunite", "i2bflow", "dicflow", "ctgan", "vsa-ctgan")
_KINDS = get_dataset("adult").kinds
_MOST_OUTPUT_ERROR = 0.03  # relative; bfloat16 keeps under three digits
_MOST_SHAPE_GAP = 1.5  # percent; two samples of one model on one device differ by about 0.6


def output_error(device: str) -> float:
    """The paper's network on the device at its usual precision, against float32 on the CPU."""
    hardware = Hardware.choose(device)
    with hardware.seeded(0), torch.no_grad():
        network, x_t, t = PaperMLP(30, Recipe.width), torch.randn(256, 30), torch.rand(256, 1)
        expected = network(x_t, t)
        with hardware.autocast():
            found = network.to(device)(x_t.to(device), t.to(device)).cpu()
    return ((found - expected).norm() / expected.norm()).item()


def shape_gap(model: Synthesizer, rows: int, device: str) -> float:
    """Between samples of one saved model on each device. Their random numbers differ, so their rows do."""
    with TemporaryDirectory() as scratch:
        model.save(path := Path(scratch, "model"))
        one, other = (Synthesizer.load(path, each).sample(rows) for each in ("cpu", device))
    return score(one, other, kinds=_KINDS, only=["shape_error"]).metrics["shape_error"]


def time_model(name: str, train: pd.DataFrame, arguments: argparse.Namespace) -> float:
    make = partial(Synthesizer, name, arguments.effort, device=arguments.device)
    make(settings={"steps": 2}).fit(train[:2000], _KINDS)  # to load the kernels
    fit_seconds, model = timed(lambda: make().fit(train, _KINDS))
    sample_seconds, sample = timed(lambda: model.sample(arguments.rows))
    error = score(train, sample[: len(train)], kinds=_KINDS, only=["shape_error"]).metrics["shape_error"]
    gap = shape_gap(model, len(train), arguments.device)
    figures = f"{fit_seconds:.1f}", f"{arguments.rows / sample_seconds:,.0f}", f"{error:.2f}", f"{gap:.2f}"
    print(markdown_row([name, *figures]), flush=True)
    return gap


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--model", nargs="+", default=_MODELS)
    parser.add_argument("--rows", type=int, default=1_000_000, help="to sample from each model")
    parser.add_argument("--steps", type=int, default=1_000, help="of the paper's network, in each round")
    arguments = parser.parse_args()
    error = output_error(arguments.device)
    print(f"the paper's network differs between the devices by {error:.2%}\n")
    headings = ["model on Adult", "fit s", "rows a second", "shape error %", "gap between devices %"]
    print(markdown_row(headings, is_heading=True))
    train = load_split("adult")[0]
    gaps = [time_model(name, train, arguments) for name in arguments.model]
    for compiled in ("0", "1"):
        os.environ["TABUNITE_COMPILE"] = compiled
        results = flow_speed.compare(arguments.steps, arguments.steps * 64, rounds=1, device=arguments.device)
        seconds = results["ours, bfloat16"][0] * Recipe.steps
        print(
            f"\nTABUNITE_COMPILE={compiled}: the paper's {Recipe.steps:,} steps would take {seconds:,.0f} s\n"
        )
        flow_speed.show(results)
    agree = error < _MOST_OUTPUT_ERROR and max(gaps) < _MOST_SHAPE_GAP
    print(f"\nthe devices {'agree' if agree else 'DISAGREE'}")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
