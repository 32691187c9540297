"""The device that a training or a sampling runs on."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from tabunite.bench.cache.context import StepContext
from tabunite.training.gpus import claim, visible_gpus


@contextmanager
def own_device(context: StepContext) -> Iterator[str | None]:
    """A GPU that no other step is using, if there are any. The wait for it is not the step's time."""
    asked = time.monotonic()
    with claim(visible_gpus(), context.locks) as device:
        context.add_seconds(asked - time.monotonic(), 0)
        yield device
