"""What the benchmarks share: clocks, fresh processes and Markdown rows."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, TypeVar

from tabunite.bench.cache.ledgers import peak_memory_mb

T = TypeVar("T")


def timed(work: Callable[..., T], *arguments: Any, **options: Any) -> tuple[float, T]:
    started = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - started, result


def peak_memory_gb() -> float:
    return peak_memory_mb() * 2**20 / 1e9


def in_fresh_process(function: Callable[..., T], *arguments: Any) -> T:
    """So that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def markdown_row(cells: Sequence[str], *, is_heading: bool = False) -> str:
    row = f"| {' | '.join(cells)} |"
    return f"{row}\n{'| --- ' * len(cells)}|" if is_heading else row
