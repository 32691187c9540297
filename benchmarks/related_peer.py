"""TabularARGN on a set of one parent and one ordered child. A run is kept, since it takes long."""

import json
import subprocess
from pathlib import Path

import pandas as pd
from related_sets import Frames, RelatedSet

from tabunite.bench.external.peers import python_of


def run_peer(case: RelatedSet, kept: Path) -> tuple[Frames, float, float]:
    """Its tables, and the CPU seconds of its fit and of its sample."""
    if len(case.schema["foreign_keys"]) != 1:
        raise SystemExit(f"the peer takes one parent and one child, which {case.name} is not")
    [link], folder = case.schema["foreign_keys"], kept.absolute() / f"argn-{case.name}"
    roles = {
        "parent": (link["parent"], link["parent_columns"][0]),
        "child": (link["table"], link["columns"][0]),
    }
    tables = case.schema["tables"]
    # The peer tells labels from numbers by dtype, so labels go in as text and are mapped back.
    labels = {
        name: [column for column, kind in table["columns"].items() if kind == "category"]
        for name, table in tables.items()
    }
    if not (folder / "times.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for role, (name, key) in roles.items():
            rows = case.train[name][[key, *tables[name]["columns"]]]
            if order := tables[name].get("sequence", {}).get("order"):
                rows = rows.sort_values([key, order], kind="stable")
            rows = rows.astype(dict.fromkeys([key, *labels[name]], "string")).rename(columns={key: "key"})
            rows.attrs = {}
            rows.to_parquet(folder / f"{role}.parquet", index=False)
        script = Path(__file__).parent / "peers" / "argn_related.py"
        with (folder / "log.txt").open("w") as log:
            subprocess.run([python_of("argn"), script, folder], check=True, stdout=log, stderr=log)
    made = {}
    for role, (name, key) in roles.items():
        made[name] = rows = pd.read_parquet(folder / f"made_{role}.parquet").rename(columns={"key": key})
        for column in labels[name]:
            real = case.train[name][column].dropna()
            originals = dict(zip(real.astype("string"), real, strict=True))
            rows[column] = [originals.get(text, text) for text in rows[column]]
        for column in set(tables[name]["primary_key"]) - set(rows):
            rows[column] = range(1, len(rows) + 1)
    times = json.loads((folder / "times.json").read_text())
    return made, times["fit"][1], times["sample"][1]
