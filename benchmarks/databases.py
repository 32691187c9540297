"""How fast related tables are written to a database and read back, in this process's CPU seconds."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from tabunite import read_tables, write_tables
from tabunite.keys import KeyGraph, Reference, TableKeys


def shop(rows: int) -> tuple[dict[str, pd.DataFrame], KeyGraph]:
    rng, people = np.random.default_rng(0), rows // 10
    customers = {"id": np.arange(people), "plan": rng.choice(["basic", "plus"], people)}
    orders = {
        "id": np.arange(rows),
        "customer": rng.integers(0, people, rows),
        "at": np.datetime64("2024-01-01", "s") + rng.integers(0, 30_000_000, rows).astype("m8[s]"),
        "total": rng.gamma(2, 30, rows).round(2),
        "state": rng.choice(["open", "paid", "sent"], rows),
    }
    owner = Reference(("customer",), "customers", ("id",))
    keys = KeyGraph({"customers": TableKeys(("id",)), "orders": TableKeys(("id",), references=(owner,))})
    return {"customers": pd.DataFrame(customers), "orders": pd.DataFrame(orders)}, keys


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="orders; a tenth as many customers")
    parser.add_argument("--url", help="an empty PostgreSQL database, to be measured too")
    arguments = parser.parse_args()
    frames, keys = shop(arguments.rows)
    with TemporaryDirectory() as folder:
        places = {name: str(Path(folder, f"shop.{name}")) for name in ("sqlite", "duckdb")}
        for name, place in (places | ({"postgresql": arguments.url} if arguments.url else {})).items():
            started = time.process_time()
            write_tables(frames, place, keys)
            written = time.process_time()
            read_tables(place)
            print(
                f"{name}: written in {written - started:.1f} s, read in {time.process_time() - written:.1f} s"
            )


if __name__ == "__main__":
    main()
