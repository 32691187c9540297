"""One table from its frame to a checked model: of histories where its rows hang together, or else of rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import pandas as pd

from tabunite.chain.fit import Findings, fit_rows
from tabunite.chain.sample import Fitted
from tabunite.histories.model import HistoryModel
from tabunite.histories.splitting import split_table
from tabunite.metrics.gate import Check
from tabunite.models.registry import DEFAULT_MODEL
from tabunite.privacy.policy import get_policy
from tabunite.related.model import RelatedModel
from tabunite.rowhash import hash_rows
from tabunite.rules.evidence import Evidence
from tabunite.sampling.copies import CopyGuard
from tabunite.sampling.drawing import condition_groups
from tabunite.schema.keys.one_table import fit_keyed_schema
from tabunite.settings import Settings
from tabunite.training.options import TrainOptions

_COARSE = 0.01  # the share of real rows that equal another person's, in a table where rows meet by chance


def fit_table(
    frame: pd.DataFrame, settings: Settings, options: TrainOptions, refuse: Callable[[Check], None]
) -> tuple[Fitted | HistoryModel, CopyGuard | None, Findings]:
    """`refuse` hears of a model of single rows that fails its self-check."""
    schema, evidence = fit_keyed_schema(frame, settings, get_policy(settings.policy))
    condition_groups(schema, settings.where, settings.balance)  # to refuse them before the wait
    guard, model = CopyGuard.of(schema, frame), settings.model or DEFAULT_MODEL

    def of_single_rows() -> tuple[Fitted, Findings]:
        fitted, findings = fit_rows(schema, evidence, guard, model, options, bool(settings.report))
        if findings.check and not findings.check.passed:
            refuse(findings.check)
        return fitted, findings

    split = split_table(frame, schema, evidence, settings, options.seed)
    if split is None or guard is None:
        fitted, findings = of_single_rows()
        return fitted, guard, findings
    related = RelatedModel.fit(split.frames, split.graph, split.settings, options)
    histories = HistoryModel(schema, split.history, related, cache(lambda: of_single_rows()[0]))
    held_out = related.held_out[split.history.levels[-1].table] if related.held_out else None
    findings = Findings(related.log, held_out, related.check, histories.copy_rate(guard, options.seed))
    return histories, _for_histories(guard, evidence) if split.history.has_people else guard, findings


def _for_histories(guard: CopyGuard, evidence: Evidence) -> CopyGuard:
    """Where strangers' rows often coincide, a row says nothing of a person, and its loss tears a history.

    There only the telling parts of rows are guarded, such as a person's fixed columns. The related model
    guards whole histories.
    """
    if not guard.guarded:
        return guard
    codes, rows = pd.factorize(hash_rows([evidence.values[name] for name in guard.guarded[0][0]]))
    is_coarse = (evidence.statistics.holders(codes, len(rows))[codes] > 1).mean() > _COARSE
    return replace(guard, guarded=guard.guarded[1:]) if is_coarse else guard
