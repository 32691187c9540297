"""The public sets of related tables. Each is a folder under `$TABUNITE_MIRROR/related` with a schema.json."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from tabunite import read_table
from tabunite.environment import variables
from tabunite.keys import KeyGraph
from tabunite.metrics.related.database import Database, align_database
from tabunite.schema.keys.finding import find_keys
from tabunite.settings import Settings

Frames = dict[str, pd.DataFrame]
_KINDS = {"number": "number", "category": "category", "date": "datetime"}


@dataclass(frozen=True)
class RelatedSet:
    name: str
    schema: dict[str, Any]
    train: Frames
    holdout: Frames | None

    @property
    def config(self) -> dict[str, Any]:
        """The schema as settings: its keys, orders, lookups and kinds."""
        return {"tables": {name: _table_settings(self.schema, name) for name in self.schema["tables"]}}

    @property
    def graph(self) -> KeyGraph:
        return find_keys(self.train, Settings.load(self.config))

    def judged(self, frames: Frames) -> Frames:
        """Only the keys and the columns that the schema lists, as in the published figures."""
        kept = {}
        for name, said in self.config["tables"].items():
            keys = [said["key"], *said["unique"], *(each["columns"] for each in said["references"])]
            wanted = {*said["kinds"], *(column for each in keys for column in each)}
            kept[name] = frames[name][[column for column in frames[name] if column in wanted]]
        return kept

    def aligned(self, synthetic: Frames) -> Database:
        config = self.config
        for said in config["tables"].values():  # a key to a lookup is judged only if the schema lists it
            pointers = {column for each in said["references"] for column in each["columns"]}
            said["drop"] = sorted(pointers - set(said["kinds"]))
        holdout = self.holdout and self.judged(self.holdout)
        database = align_database(
            self.judged(self.train), self.judged(synthetic), holdout, self.graph, Settings.load(config)
        )
        # Airbnb's sessions have no column for their order, and stand in it.
        sequences = [name for name, table in self.schema["tables"].items() if "sequence" in table]
        return replace(database, sequences=sequences)


def load_set(name: str) -> RelatedSet:
    if not variables().mirror:
        raise SystemExit("set TABUNITE_MIRROR to a folder that holds related/NAME/schema.json")
    folder = Path(str(variables().mirror)) / "related" / name
    schema = json.loads((folder / "schema.json").read_text())
    holdout = _read(folder / "holdout", schema) if (folder / "holdout").is_dir() else None
    return RelatedSet(name, schema, _read(folder, schema), holdout)


def _read(folder: Path, schema: dict[str, Any]) -> Frames:
    if database := next(folder.glob("*.sqlite"), None):
        from tabunite.io.tables import read_tables

        return read_tables(database)
    return {
        name: read_table(next(folder.glob(f"{name}.csv*")), kinds=_table_settings(schema, name)["kinds"])
        for name in schema["tables"]
    }


def _table_settings(schema: dict[str, Any], name: str) -> dict[str, Any]:
    table = schema["tables"][name]
    return {
        "key": table["primary_key"],
        "unique": [table["unique"]] if "unique" in table else [],
        "references": [
            {"columns": each["columns"], "table": each["parent"], "to": each["parent_columns"]}
            for each in schema["foreign_keys"]
            if each["table"] == name
        ],
        "order": table.get("sequence", {}).get("order") or False,
        "lookup": table.get("lookup", False),
        "kinds": {column: _KINDS[kind] for column, kind in table["columns"].items()},
    }
