"""The training rows as arrays, with what it takes to turn generated arrays back into a table."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tabunite.bench.steps import filenames
from tabunite.bench.steps.reading import read_stored
from tabunite.bundle import Bundle
from tabunite.chain import encode as chain
from tabunite.privacy.policy import get_policy
from tabunite.settings import TableSettings


def encode(out: Path, train: Path, policy: str, encoder_class: str, **table: Any) -> dict[str, Any]:
    encoded = chain.encode(
        read_stored(train), TableSettings.parse(table), get_policy(policy), resolve_name(encoder_class)
    )
    encoded.schema.to_bundle().save(out / filenames.SCHEMA)
    encoded.encoder.to_bundle().save(out / filenames.ENCODER)
    Bundle(arrays=encoded.arrays).save(out / filenames.ARRAYS)
    Bundle(arrays={} if encoded.people is None else {"people": encoded.people}).save(out / filenames.PEOPLE)
    shapes = {name: f"{array.dtype}{list(array.shape)}" for name, array in encoded.arrays.items()}
    return {"rows": encoded.schema.rows, "arrays": shapes}
