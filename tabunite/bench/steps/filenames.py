"""The files that stages hand on to each other."""

import json
from pathlib import Path

TRAIN = "train.parquet"
TEST = "test.parquet"
SCHEMA = "schema.safetensors"
ENCODER = "encoder.safetensors"
ARRAYS = "arrays.safetensors"
PEOPLE = "people.safetensors"
GENERATOR = "generator.safetensors"
SAMPLE = "sample.parquet"
SCORES = "scores.json"
REPORT = "report.html"

# Of many tables. A side such as `train.*` is a Parquet file for each table, and a list of those.
OWN_TABLES = "own.*"
TRAIN_TABLES = "train.*"
TEST_TABLES = "test.*"
SAMPLE_TABLES = "sample.*"
IMPLIED_TABLES = "implied.*"  # of bare ids, such as the patients whom two tables name
KEYS = "keys.json"
GUARD = "guard.safetensors"


def listing(side: Path) -> Path:
    return side.with_suffix(".json")


def tables_of(side: Path) -> dict[str, Path]:
    return {name: side.with_name(file) for name, file in json.loads(listing(side).read_bytes()).items()}
