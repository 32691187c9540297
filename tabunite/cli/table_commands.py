"""What synth, fit, sample, impute and inspect do. Whatever can be refused is refused before training."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from tabunite.errors import TabUniteError
from tabunite.io.reading import open_table, read_companion, read_table
from tabunite.io.writing import check_outputs, check_writable, write_filled, write_table
from tabunite.privacy.policy import get_policy
from tabunite.sampling.drawing import check_count, condition_groups
from tabunite.schema.fitting import fit_schema, prepare
from tabunite.schema.summary import summarise, warnings
from tabunite.synthesizer import Synthesizer
from tabunite.text.formats import TextFormat

_HOLDOUT_SHARE = 0.2
_MOST_HOLDOUT_ROWS = 10_000


def synth(arguments: Namespace) -> None:
    check_outputs([arguments.input], [arguments.output, arguments.report])
    _check_sampling(arguments)
    model = _new_model(arguments)
    frame, kinds = _read(arguments)
    train, holdout = _hold_back(frame, model.options.seed) if arguments.report else (frame, None)
    if holdout is None:
        schema, table = prepare(frame, model.policy, kinds, arguments.rule, model.options.seed)
    else:
        # Kinds must not depend on the split, and fresh ids must avoid those of the held-back rows too.
        whole, _ = fit_schema(frame, model.policy, kinds)
        schema, table = prepare(train, model.policy, whole.kinds, arguments.rule, model.options.seed)
        schema = schema.with_ids_of(whole)
    condition_groups(schema, arguments.where, arguments.balance)
    model.fit_prepared(frame, schema, table)
    _write_sample(model, arguments, arguments.rows or len(frame))
    _say(*warnings(schema))
    if holdout is not None:
        from tabunite.evaluation import evaluate
        from tabunite.report.html import write_report

        # The model is judged on unsteered rows, as many as it learned from.
        evaluation = evaluate(
            train, model.sample(seed=model.options.seed), holdout=holdout, kinds=schema.kinds
        )
        write_report(evaluation, arguments.report)
        _say(f"wrote {arguments.report}, scored against {len(holdout):,} rows that were held back")


def fit(arguments: Namespace) -> None:
    check_outputs([arguments.input], [arguments.output])
    model = _new_model(arguments)
    frame, kinds = _read(arguments)
    model.fit(frame, kinds, arguments.rule).save(arguments.output)
    _say(f"wrote {arguments.output}, fitted on {len(frame):,} rows", *warnings(model.schema))
    if model.copy_rate is not None:
        advice = "; `synth` redraws those, but `sample` cannot" if model.copy_rate else ""
        _say(f"copy rate: {model.copy_rate:.2%} of its rows equal a rare real row{advice}")


def sample(arguments: Namespace) -> None:
    check_outputs([arguments.model_file], [arguments.output])
    _check_sampling(arguments)
    model = Synthesizer.load(arguments.model_file, arguments.device)
    _write_sample(model, arguments, arguments.rows or model.schema.rows)


def impute(arguments: Namespace) -> None:
    check_outputs([arguments.model_file, arguments.input], [arguments.output])
    check_writable(arguments.output)
    model = Synthesizer.load(arguments.model_file, arguments.device)
    # A model that was fitted on a DataFrame or on Parquet has no layout to say which columns are labels.
    layout, originals = model.schema.layout, {name: x.original for name, x in model.schema.columns.items()}
    labels = {
        name: TextFormat() for name, x in originals.items() if x.dtype == "object" and not x.text_format
    }
    table = open_table(arguments.input, arguments.sheet, arguments.encoding)
    like = replace(layout, text_formats=labels | layout.text_formats)
    frame = read_companion(table, like, day_first=arguments.day_first)
    filled = model.impute(frame, arguments.seed or 0)
    empty = int(frame.isna().to_numpy().sum())
    left = int(filled.isna().to_numpy().sum())
    write_filled(table, frame, filled, layout, arguments.output)
    _say(
        f"wrote {arguments.output}: filled {empty - left:,} cells"
        + (f"; {left:,} cannot be guessed" if left else "")
    )


def inspect(arguments: Namespace) -> None:
    frame, kinds = _read(arguments)
    schema, _ = fit_schema(frame, get_policy(arguments.policy), kinds, arguments.rule)
    summary = summarise(schema, frame)
    if arguments.json:
        print(json.dumps(summary, indent=2))
        return
    listing = Table("column", "kind", "why", "empty", "in the output", box=None, pad_edge=False)
    for each in summary["columns"]:
        cells = (each["name"], each["kind"], each["reason"], f"{each['empty']:,}", each["output"])
        listing.add_row(*map(Text, cells))
    print(f"{summary['rows']:,} rows, {len(summary['columns']):,} columns\n")
    Console(width=None if sys.stdout.isatty() else 240).print(listing)
    print("\nrules that hold in every row:" if summary["rules"] else "\nno rules found")
    for rule in summary["rules"]:
        print(f"  {rule['rule']}" + (" (declared)" if rule["declared"] else ""))
    _say(*summary["warnings"])


def _say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def _check_sampling(arguments: Namespace) -> None:
    if arguments.rows is not None:
        check_count("--rows", arguments.rows, least=1)
    check_writable(arguments.output, arguments.rows)


def _new_model(arguments: Namespace) -> Synthesizer:
    options = {
        name: getattr(arguments, name)
        for name in ("model", "effort", "seed", "policy", "max_seconds", "device")
    }
    return Synthesizer(**options, progress=sys.stderr.isatty())


def _read(arguments: Namespace) -> tuple[pd.DataFrame, dict[str, str]]:
    kinds = {}
    for text in arguments.kind:
        name, equals, kind = text.rpartition("=")
        if not equals:
            raise TabUniteError(f"cannot read --kind {text!r}; write COL=KIND, as in zip=category")
        kinds[name.strip()] = kind.strip()
    options = {name: getattr(arguments, name) for name in ("day_first", "sheet", "encoding")}
    return read_table(arguments.input, kinds=kinds, **options), kinds


def _hold_back(frame: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    held = np.random.default_rng(seed).permutation(len(frame)) < min(
        _HOLDOUT_SHARE * len(frame), _MOST_HOLDOUT_ROWS
    )
    return frame[~held].reset_index(drop=True), frame[held].reset_index(drop=True)


def _write_sample(model: Synthesizer, arguments: Namespace, rows: int) -> None:
    batches = model.sample_batches(rows, arguments.seed, arguments.where, arguments.balance)
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        task = progress.add_task("sampling", total=rows)

        def counted() -> Iterator[pd.DataFrame]:
            for batch in batches:
                yield batch
                progress.advance(task, len(batch))

        write_table(counted(), arguments.output)
    _say(f"wrote {arguments.output}: {rows:,} rows")
