"""The default model on a user's own table, which may turn out to hold histories, as in `Synthesizer`.

Any other table goes to the usual steps. A model of histories is stored whole, with its own schema.
"""

from dataclasses import asdict, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NoReturn

from tabunite.bench.cache.context import StepContext
from tabunite.bench.steps import checkpoint, filenames, samples
from tabunite.bench.steps.device import own_device
from tabunite.bench.steps.reading import read_stored
from tabunite.bench.steps.related.guards import guard_bundle, with_guard
from tabunite.bundle import Bundle, revive
from tabunite.chain.sample import Fitted, whole
from tabunite.errors import TabUniteError
from tabunite.histories.fitting import fit_table
from tabunite.histories.history import History
from tabunite.histories.model import HistoryModel
from tabunite.related.model import RelatedModel
from tabunite.sampling.copies import CopyGuard
from tabunite.schema.table import Schema
from tabunite.settings import Settings
from tabunite.training.options import TrainOptions


def train(
    out: Path, train: Path, schema: Path, table: dict[str, Any], context: StepContext, **usual: Any
) -> dict[str, Any]:
    known = Schema.from_bundle(Bundle.load(schema))
    if not (known.person or known.keys.references or table.get("order")):
        return checkpoint.train(out, context=context, **usual)
    with own_device(context) as device:
        options = TrainOptions(usual["effort"], usual["seed"], usual["settings"], device=device)
        # Here the gate judges a model of single rows, as it does those of the usual step.
        model, guard, findings = fit_table(read_stored(train), Settings.load(table), options, lambda _: None)
        stored = _to_bundle(model) if isinstance(model, HistoryModel) else model.to_bundle()
    assert guard is not None and findings.log is not None
    Bundle(stored.meta | {"guarded_parts": len(guard.guarded)}, stored.arrays).save(out / filenames.GENERATOR)
    return asdict(findings.log) | {"histories": isinstance(model, HistoryModel)}


def _to_bundle(model: HistoryModel) -> Bundle:
    """Without its model of single rows, which only conditions and imputing need."""
    related = model.related
    parts = Bundle.join(
        schema=model.schema.to_bundle(), related=related.to_bundle(), guard=guard_bundle(related)
    )
    return Bundle(parts.meta | {"history": asdict(model.history)}, parts.arrays)


def sample(out: Path, train: Path, generator: Path, context: StepContext, **usual: Any) -> dict[str, Any]:
    stored = Bundle.load(generator)
    if "guarded_parts" not in stored.meta:
        return samples.sample(out, train, generator=generator, context=context, **usual)
    with own_device(context) as device:
        model = _from_bundle(stored, device, usual["encoder_class"], usual["generator_class"])
        guard = CopyGuard.of(model.schema, read_stored(train))
        assert guard is not None
        # The fit may have let go of the first part, which is the whole row.
        guard = replace(guard, guarded=guard.guarded[len(guard.guarded) - stored.meta["guarded_parts"] :])
        table = whole(model.batches(None, usual["seed"], steps=usual["steps"], guard=guard))
    table.to_parquet(out / filenames.SAMPLE, index=False)
    return {"rows": len(table)}


def _from_bundle(stored: Bundle, device: str | None, *classes: str) -> Fitted | HistoryModel:
    if "history" not in stored.meta:
        encoder_class, generator_class = map(resolve_name, classes)
        return Fitted.from_bundle(stored, encoder_class, generator_class, device)
    related = with_guard(RelatedModel.from_bundle(stored.part("related"), device), stored.part("guard"))
    history = revive(History, stored.meta["history"])
    return HistoryModel(Schema.from_bundle(stored.part("schema")), history, related, _no_single_rows)


def _no_single_rows() -> NoReturn:
    raise TabUniteError("the store keeps no model of single rows: use `tabunite fit`")
