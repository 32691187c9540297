"""A differentially private model. It finds its own schema, so it starts from the training rows themselves."""

from pathlib import Path
from typing import Any

from tabunite.bench.steps import filenames
from tabunite.bench.steps.reading import read_stored
from tabunite.bundle import Bundle
from tabunite.chain.sample import Fitted, whole
from tabunite.models.private.model import BinEncoder, Mixture
from tabunite.private.fitting import fit_private
from tabunite.settings import Settings

_OF_THE_RUN = ("epsilon", "delta", "rows_per_person", "labels", "ranges")


def fit(out: Path, train: Path, seed: int, settings: dict[str, Any], **keys: Any) -> dict[str, Any]:
    """`settings` hold the budget beside the recipe's fields. The split's types are taken as public."""
    recipe = {key: value for key, value in settings.items() if key not in _OF_THE_RUN}
    keys |= {key: value for key, value in settings.items() if key in _OF_THE_RUN}
    frame = read_stored(train)
    frame.attrs.clear()
    fitted, guarantee = fit_private(frame, Settings.parse(keys | {"settings": recipe}), seed)
    fitted.schema.to_bundle().save(out / filenames.SCHEMA)
    fitted.encoder.to_bundle().save(out / filenames.ENCODER)
    fitted.generator.to_bundle().save(out / filenames.GENERATOR)
    return {"rho": guarantee.rho, "guarantee": "; ".join([*guarantee.lines(), *guarantee.losses])}


def sample(out: Path, seed: int, **parts: Path) -> dict[str, Any]:
    """Without the copy guard, which would read real rows."""
    bundle = Bundle.join(**{name: Bundle.load(path) for name, path in parts.items()})
    table = whole(Fitted.from_bundle(bundle, BinEncoder, Mixture, None).batches(None, seed))
    table.to_parquet(out / filenames.SAMPLE, index=False)
    return {"rows": len(table)}
