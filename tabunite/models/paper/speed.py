"""How fast this machine trains the paper's network at the paper's size."""

import time

import numpy as np
import pandas as pd

from tabunite.encoding.unified import AnalogBitsEncoder
from tabunite.models.paper.flow import PaperFlow
from tabunite.privacy.policy import PAPER
from tabunite.privacy.statistics import Statistics
from tabunite.training.options import TrainOptions

_SECONDS = 2.0


def seconds_per_step() -> tuple[float, str]:
    """Timed on a table of noise, and the device that it ran on."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(5_000, 24))).rename(columns=str)
    encoder = AnalogBitsEncoder.fit(table, Statistics(PAPER))
    arrays = encoder.encode(table)
    model, _ = PaperFlow.train(encoder, arrays, TrainOptions("paper", settings={"steps": 1}))  # to warm up
    tensors = model.tensors(arrays, model.hardware)
    started = time.perf_counter()
    log = model.learn(tensors, TrainOptions("paper", max_seconds=_SECONDS))
    return (time.perf_counter() - started) / log.steps, f"{log.device} in {log.precision}"
