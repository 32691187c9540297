"""Time the ctgan package's training. Runs in the peer's own environment.

Usage: ctgan_steps.py TRAIN.parquet EPOCHS; prints the seconds that each step took.
"""

import json
import sys
import time
from itertools import pairwise

import pandas as pd
from ctgan import CTGAN
from torch.optim.optimizer import register_optimizer_step_post_hook


def main(path: str, epochs: int) -> None:
    train = pd.read_parquet(path)
    # Timed from its optimisers' steps, so that fitting its mixtures is not counted against it.
    ticks: list[float] = []
    register_optimizer_step_post_hook(lambda *_: ticks.append(time.perf_counter()))
    sizes = {"embedding_dim": 128, "generator_dim": (256, 256), "discriminator_dim": (256, 256)}
    model = CTGAN(**sizes, batch_size=500, pac=10, discriminator_steps=1, epochs=epochs, enable_gpu=False)
    model.fit(train, list(train.select_dtypes(object)))
    steps = ticks[1::2]  # the critic's step, then the generator's
    print(json.dumps([later - earlier for earlier, later in pairwise(steps)]))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
