"""The keys of the training tables: those that are declared, and the others as they are inferred."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tabunite.bench.steps import filenames
from tabunite.bench.steps.related.storing import load_tables, save_tables
from tabunite.schema.keys.finding import find_keys_to_fit
from tabunite.settings import Settings


def find(out: Path, train: Path, config: dict[str, Any]) -> dict[str, Any]:
    frames, graph = find_keys_to_fit(load_tables(train), Settings.load(config))
    implied = {name: frame for name, frame in frames.items() if graph.tables[name].implied}
    save_tables(implied, out / filenames.IMPLIED_TABLES)
    (out / filenames.KEYS).write_text(json.dumps(asdict(graph)))
    tables = [
        {
            "table": name,
            "key": ", ".join(keys.key),
            "references": "; ".join(f"{', '.join(each.columns)} to {each.table}" for each in keys.references),
            "order": keys.order,
            "role": "lookup" if keys.lookup else "people" if name == graph.person else "",
        }
        for name, keys in graph.tables.items()
    ]
    return {"tables": tables}
