"""Fit TabularARGN at its defaults to a parent and its ordered child. Runs in the peer's own environment.

Usage: argn_related.py FOLDER

The folder holds parent.parquet and child.parquet, each with a column `key`. The parent gets a flat model,
and the child a sequential one with the parent as its context. Both train until they stop by themselves.
"""

import json
import sys
from pathlib import Path

import pandas as pd
from argn import clocks, since
from mostlyai.engine import TabularARGN


def main(folder: Path) -> None:
    parent, child = (pd.read_parquet(folder / f"{name}.parquet") for name in ("parent", "child"))
    own = parent.drop(columns="key")
    started = clocks()
    flat = TabularARGN(random_state=0).fit(own) if len(own.columns) else None
    context = {"ctx_data": parent, "ctx_primary_key": "key", "tgt_context_key": "key"}
    sequential = TabularARGN(random_state=0, workspace_dir=folder / "model", verbose=1, **context).fit(child)
    fit_seconds, started = since(started), clocks()
    # By default it writes `_RARE_` for a rare label, which is no label of the table.
    drawing = {"rare_category_replacement_method": "SAMPLE"}
    made = flat.sample(len(parent), **drawing) if flat else pd.DataFrame(index=range(len(parent)))
    made["key"] = [f"made{number}" for number in range(len(made))]
    sequential.sample(ctx_data=made, **drawing)
    made.to_parquet(folder / "made_parent.parquet")
    # `sample` returns the rows after an unstable sort by key, which would cost them their order.
    pd.read_parquet(folder / "model" / "SyntheticData").to_parquet(folder / "made_child.parquet")
    (folder / "times.json").write_text(json.dumps({"fit": fit_seconds, "sample": since(started)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
