"""The whole graph, with the default model and one sample, on stand-ins for the Census of growing size.

Prints each stage's seconds, and its growth between the last two sizes as a share of n log n's.
"""

import argparse
import math
import os
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from census import FULL_ROWS, write_stand_in
from measuring import in_fresh_process, markdown_row, peak_memory_gb

from tabunite.bench.cache.home import Home
from tabunite.bench.launching import choose
from tabunite.bench.results import database
from tabunite.datasets.catalog import DATASETS
from tabunite.datasets.census import RAW_FILE
from tabunite.datasets.sources import Publication

_STAGES = ("raw", "derived", "split", "encoded", "checkpoint", "samples", "metrics")


def run_graph(folder: Path) -> dict[str, float]:
    from pipelines import bench

    # The real file is pinned by its hash, and this one has no address to fall back on.
    stand_in = Publication("stand-in", {RAW_FILE: None})
    DATASETS["census-synthetic"] = replace(DATASETS["census-synthetic"], source=stand_in)
    os.environ |= {"TABUNITE_MIRROR": str(folder), "TABUNITE_HOME": str(folder / "home")}
    started = time.perf_counter()
    outcome = bench.run(choose("census", {}), Home.open())
    whole = time.perf_counter() - started
    with database.in_memory(Home.open()) as connection:
        assert outcome.success, connection.sql("SELECT failure FROM runs WHERE failure NOTNULL").fetchall()
        seconds = dict(connection.sql("SELECT stage, seconds FROM runs").fetchall())
    return {stage: seconds[stage] for stage in _STAGES} | {"whole run": whole, "peak GB": peak_memory_gb()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[25_000, 250_000, FULL_ROWS])
    sizes, results = parser.parse_args().rows, []
    print(markdown_row(["rows", *_STAGES, "whole run", "peak GB"], is_heading=True))
    for rows in sizes:
        with TemporaryDirectory() as scratch:
            Path(scratch, "stand-in").mkdir()
            write_stand_in(Path(scratch, "stand-in", RAW_FILE), rows)
            results.append(in_fresh_process(run_graph, Path(scratch)))
        print(markdown_row([f"{rows:,}", *(f"{value:.2f}" for value in results[-1].values())]), flush=True)
    for small, large, before, after in zip(sizes, sizes[1:], results, results[1:], strict=False):
        allowed = large * math.log(large) / (small * math.log(small))
        shares = (f"{after[name] / before[name] / allowed:.2f}" for name in after)
        print(markdown_row([f"growth to {large:,}, over n log n", *shares]))


if __name__ == "__main__":
    main()
