"""From single trials to the tidy table of a report: one row for each figure, ours beside the paper's."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tabunite.bench.papers.results import Result

ENTRANT = ["model", "variant"]
OK, PARTIAL, FAILED, NOT_RUN = "ok", "partial", "failed", "not run"

_DESCRIPTION = {"effort": "string", "policy": "string", "settings": "string", "train_rows": "Int64"}
_DETAILS = {"device": "string", "sampler_steps": "Int64", "training_steps": "Int64", "evaluations": "float"}
_KEYS = dict.fromkeys(["dataset", *ENTRANT, "metric"], "string")
_TRIAL = _KEYS | _DESCRIPTION | _DETAILS | {"is_control": "bool", "seed": "int", "value": "float"}
_TIDY = (
    _KEYS
    | {"ours": "float", "spread": "float", "samples": "int", "failed_samples": "int", "status": "string"}
    | {"published": "float", "published_spread": "float", "rank": "Int64", "published_rank": "Int64"}
    | _DESCRIPTION
    | _DETAILS
)


def usual_options(results: Sequence[Result]) -> tuple[str, str]:
    """The effort and policy of most trials, which need not be repeated on each row."""
    models = [result for result in results if not result["is_control"]] or results
    return Counter((result["effort"], result["policy"]) for result in models).most_common(1)[0][0]


def trial_values(results: Sequence[Result], axis: str | None = None) -> pd.DataFrame:
    """One row for each score of each trial. `axis` is what a figure varies within one variant."""
    usual = usual_options(results) if results else ("", "")
    rows = [
        dict(result)
        | {"variant": _variant(result, usual, axis), "metric": metric, "value": value}
        | {"settings": json.dumps(result["settings"], sort_keys=True)}
        for result in results
        for metric, value in result["values"].items()
    ]
    return pd.DataFrame(rows, columns=[*_TRIAL, "sample_file"]).astype(_TRIAL)


def summarise(values: pd.DataFrame, axis: str | None = None, *, over_seeds: bool = False) -> pd.DataFrame:
    """Mean and standard deviation over the samples, or over the means of each seed's samples."""
    keys = [*_KEYS, *filter(None, [axis])]
    carried = [name for name in (*_DESCRIPTION, *_DETAILS, "is_control", "sample_file") if name not in keys]
    groups = values.groupby(keys, sort=False, dropna=False)
    summary = groups[carried].first()
    units = groups["value"]
    if over_seeds:
        seed_means = values.groupby([*keys, "seed"], sort=False, dropna=False)["value"].mean().reset_index()
        units = seed_means.groupby(keys, sort=False, dropna=False)["value"]
    samples, trials = groups["value"].count().to_numpy(), groups.size().to_numpy()
    return summary.assign(
        ours=units.mean().to_numpy(),
        spread=units.std().to_numpy(),
        samples=samples,
        failed_samples=trials - samples,
        evaluations=groups["evaluations"].mean().to_numpy(),
        status=np.select([samples == 0, samples < trials], [FAILED, PARTIAL], OK),
    ).reset_index()


def published_frame(figures: Sequence[Sequence[Any]]) -> pd.DataFrame:
    types = dict.fromkeys(["table", "dataset", "model", "metric"], "string")
    types |= {"published": "float", "published_spread": "float"}
    return pd.DataFrame(map(list, figures), columns=list(types)).astype(types).drop(columns="table")


def as_tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """The same columns and types for every report, however little of it was run."""
    return frame.reindex(columns=list(_TIDY)).astype(_TIDY).reset_index(drop=True)


def _variant(result: Result, usual: tuple[str, str], axis: str | None) -> str:
    if result["is_control"]:
        return "control"
    settings = dict(result["settings"])
    if axis == "training_steps":
        settings.pop("steps", None)
    details = [
        f"{result['effort']} effort" if result["effort"] != usual[0] else "",
        f"{result['policy']} policy" if result["policy"] != usual[1] else "",
        *(f"{name}={value}" for name, value in sorted(settings.items())),
    ]
    if result["sampler_steps"] and axis != "sampler_steps":
        details.append(f"{result['sampler_steps']} sampler steps")
    return ", ".join(filter(None, details))
