"""Where tensors live, and at what precision their matrix products run."""

import os
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
import torch

from tabunite.errors import TabUniteError, check_name

T = TypeVar("T")

PRECISIONS = {"bfloat16": torch.bfloat16, "float32": torch.float32}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str

    @classmethod
    def choose(cls, device: str | None = None) -> Self:
        """The GPU if there is one; bfloat16 where the chip multiplies it natively, as emulation is slower."""
        try:
            chosen = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
            torch.empty(0, device=chosen)
        except (RuntimeError, AssertionError) as error:
            raise TabUniteError(f"there is no device {device!r} on this machine") from error
        precision = _variable("TABUNITE_PRECISION", PRECISIONS)
        return cls(chosen, precision or ("bfloat16" if _has_bfloat16(chosen) else "float32"))

    @property
    def dtype(self) -> torch.dtype:
        return PRECISIONS[self.precision]

    def autocast(self) -> torch.autocast:
        """Run the matrix products inside at this precision."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bfloat16")

    def compiled(self, network: Callable[..., T]) -> Callable[..., T]:
        """With TABUNITE_COMPILE=1, through `torch.compile`, which on a GPU also replays CUDA graphs."""
        if _variable("TABUNITE_COMPILE", ["0", "1"]) != "1":
            return network
        return torch.compile(network, mode="reduce-overhead" if self.device.type == "cuda" else None)

    def global_generators(self) -> list[torch.Generator]:
        """What torch draws from on this hardware when it is given no generator."""
        if self.device.type != "cuda":
            return [torch.default_generator]
        index = torch.cuda.current_device() if self.device.index is None else self.device.index
        return [torch.default_generator, torch.cuda.default_generators[index]]

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Seed torch inside the block, and leave the caller's random state as it was."""
        gpus = [self.device] if self.device.type == "cuda" else []
        with torch.random.fork_rng(gpus):
            torch.manual_seed(seed % 2**63)
            yield

    def random(self, seed: int) -> torch.Generator:
        return torch.Generator(self.device).manual_seed(seed % 2**63)

    def chunks(self, rows: int, on_cpu: int = 1_024) -> list[slice]:
        """Sampling batches: small enough for a CPU's cache, or large enough to fill a GPU."""
        size = 65_536 if self.device.type == "cuda" else on_cpu
        return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]

    def chunk_sizes(self, rows: int, on_cpu: int = 1_024) -> list[int]:
        return [chunk.stop - chunk.start for chunk in self.chunks(rows, on_cpu)]

    def map_chunks(
        self, work: Callable[[int, torch.Generator], T], rows: int, seed: int, on_cpu: int = 1_024
    ) -> list[T]:
        """`work(size, random)` for each chunk, without gradients.

        On a CPU each core takes whole chunks: these tensors are too small to split between cores.
        """
        sizes = self.chunk_sizes(rows, on_cpu)
        seeds = np.random.SeedSequence(seed).generate_state(len(sizes), np.uint64).tolist()
        threads = torch.get_num_threads()
        workers = threads if self.device.type == "cpu" else 1
        try:
            with ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(1,)) as pool:
                return list(pool.map(torch.no_grad()(work), sizes, map(self.random, seeds)))
        finally:
            torch.set_num_threads(threads)


def _variable(name: str, allowed: Collection[str]) -> str | None:
    """Not through `tabunite.environment`, whose library a machine that only trains need not have."""
    value = os.environ.get(name)
    return value and check_name(name, value, allowed)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
