"""One job at a time on each GPU, among all processes that share a folder of locks."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import torch
from filelock import FileLock, Timeout

_POLL_SECONDS = 0.5


def visible_gpus() -> dict[str, str]:
    """Each GPU's torch name by its UUID, which no other machine or numbering of devices shares."""
    indices = range(torch.cuda.device_count())
    return {str(torch.cuda.get_device_properties(index).uuid): f"cuda:{index}" for index in indices}


@contextmanager
def claim(gpus: Mapping[str, str], locks: Path) -> Iterator[str | None]:
    """Wait for whichever GPU is free first and yield its name; None at once where there is none."""
    with ExitStack() as held:
        yield _wait_for_one(gpus, locks, held) if gpus else None


def _wait_for_one(gpus: Mapping[str, str], locks: Path, held: ExitStack) -> str:
    while True:
        for uuid, device in gpus.items():
            with suppress(Timeout):
                held.enter_context(FileLock(locks / f"gpu-{uuid}", blocking=False))
                return device
        time.sleep(_POLL_SECONDS)
