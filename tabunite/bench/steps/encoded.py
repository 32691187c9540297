"""The training rows as arrays, with what it takes to turn generated arrays back into a table."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tabunite.bench.steps import filenames
from tabunite.bench.steps.reading import read_stored
from tabunite.bundle import Bundle
from tabunite.privacy.policy import get_policy
from tabunite.schema.fitting import prepare


def encode(
    out: Path, train: Path, policy: str, kinds: dict[str, str], rules: list[str], encoder_class: str
) -> dict[str, Any]:
    schema, table = prepare(read_stored(train), get_policy(policy), kinds=kinds, rules=rules)
    encoder = resolve_name(encoder_class).fit(table, get_policy(policy))
    arrays = encoder.encode(table)
    del table  # saving the arrays copies them
    schema.to_bundle().save(out / filenames.SCHEMA)
    encoder.to_bundle().save(out / filenames.ENCODER)
    Bundle(arrays=arrays).save(out / filenames.ARRAYS)
    return {"rows": schema.rows, "arrays": {name: f"{a.dtype}{list(a.shape)}" for name, a in arrays.items()}}
