"""`i2bflow` at the paper's size on Beijing, beside a plain float32 loop of the same network.

The loops take turns, and each figure is the median over the rounds. Ours includes decoding the rows.
"""

import argparse
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import median
from typing import cast

import torch
from measuring import markdown_row, timed
from plain_loop import PlainLoop

from tabunite.chain.encode import encode
from tabunite.datasets.catalog import get_dataset
from tabunite.datasets.loading import load_split
from tabunite.encoding.unified import AnalogBitsEncoder
from tabunite.models.paper.flow import PaperFlow
from tabunite.privacy.policy import PAPER
from tabunite.settings import TableSettings
from tabunite.training.hardware import PRECISIONS, Hardware
from tabunite.training.options import TrainOptions


def compare(steps: int, rows: int, rounds: int, device: str | None = None) -> dict[str, tuple[float, float]]:
    """Seconds a step and seconds a row, for each loop."""
    hardware, settings = Hardware.choose(device), TableSettings(kinds=get_dataset("beijing").kinds)
    encoded = encode(load_split("beijing")[0], settings, PAPER, AnalogBitsEncoder)
    encoder, tensors = cast(AnalogBitsEncoder, encoded.encoder), PaperFlow.tensors(encoded.arrays, hardware)
    plain, recipe = PlainLoop(tensors["points"]), replace(PaperFlow.paper_recipe, steps=steps)
    loops: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "plain, float32": (partial(plain.train, steps), partial(plain.sample, rows))
    }
    for precision in PRECISIONS:
        network = PaperFlow.build(encoder, recipe).to(hardware.device)
        ours = PaperFlow(encoder, recipe, network, replace(hardware, precision=precision))
        learn = partial(ours.learn, tensors, TrainOptions("paper"))
        loops[f"ours, {precision}"] = learn, partial(ours.sample, rows, 0)
    # The first round warms up and is dropped.
    _, *times = (
        {name: (timed(train)[0] / steps, timed(sample)[0] / rows) for name, (train, sample) in loops.items()}
        for _ in range(rounds + 1)
    )
    return {
        name: (median(each[name][0] for each in times), median(each[name][1] for each in times))
        for name in loops
    }


def show(results: dict[str, tuple[float, float]]) -> None:
    plain_step, plain_row = results["plain, float32"]
    print(markdown_row(["loop", "ms a step", "times plain", "rows a second", "times plain"], is_heading=True))
    for name, (step, row) in results.items():
        figures = (
            f"{1000 * step:.2f}",
            f"{plain_step / step:.2f}",
            f"{1 / row:,.0f}",
            f"{plain_row / row:.2f}",
        )
        print(markdown_row([name, *figures]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=8)
    parser.add_argument("--rows", type=int, default=2048)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print(f"{torch.get_num_threads()} threads, TABUNITE_COMPILE={os.environ.get('TABUNITE_COMPILE', '0')}")
    show(compare(arguments.steps, arguments.rows, arguments.rounds))


if __name__ == "__main__":
    main()
