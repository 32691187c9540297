"""What synth, fit, sample, impute and inspect do. Whatever can be refused is refused before training.

Many tables are handed to `related_commands`.
"""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console
from rich.progress import Progress

from tabunite.cli import related_commands
from tabunite.cli.choosing import many_tables
from tabunite.cli.flags import settings_of
from tabunite.cli.telling import check_line, new_synthesizer, print_columns, say, say_copy_rate
from tabunite.errors import TabUniteError
from tabunite.files import write_text
from tabunite.histories.history import History
from tabunite.histories.splitting import split_table
from tabunite.io.destinations import check_destination
from tabunite.io.locations import Location, dialect_of
from tabunite.io.reading import open_table, read_companion, read_table
from tabunite.io.writing import check_outputs, check_writable, write_filled, write_table
from tabunite.privacy.policy import get_policy
from tabunite.schema.config_file import config_text
from tabunite.schema.keys.one_table import fit_keyed_schema
from tabunite.schema.keys.summary import key_lines
from tabunite.schema.summary import disclosures, summarise, warnings
from tabunite.schema.table import Schema
from tabunite.settings import Settings
from tabunite.synthesizer import Synthesizer, rows_asked
from tabunite.text.formats import TextFormat

OUTSIDE = "what follows reads the real rows, and is outside the guarantee:"


def synth(arguments: Namespace) -> None:
    settings = settings_of(arguments)
    inputs, output = [arguments.input, arguments.config], arguments.output
    check_outputs([*inputs, output if settings.report else None], [settings.report])
    if frames := many_tables(arguments, settings, output):
        return related_commands.synth(arguments, settings, frames)
    _check_output(output, inputs, settings)
    if settings.epsilon:
        return _synth_privately(arguments, settings)
    frame = read_table(arguments.input, config=settings)
    kept = frame.drop(columns=[name for name in frame if str(name) in settings.drop])
    _check_output(output, inputs, settings, kept)
    model = new_synthesizer(settings).fit(frame)
    if settings.report:
        from tabunite.cli.reporting import write_judged

        made = model.sample()
        write_judged(model, frame, made, output, lambda: _write_sample(model, output, made))
    else:
        _write_sample(model, output)
    return say(*_account(model))


def _check_output(
    output: Location, inputs: list[Location], settings: Settings, like: pd.DataFrame | None = None
) -> None:
    if isinstance(output, Path) and not dialect_of(output):
        check_outputs(inputs, [output])
        real = 0 if like is None else round(len(like) * (settings.scale or 1))
        check_writable(output, settings.rows or real, like)
    else:
        check_destination(output, like, inputs, settings.replace, many=False)


def _account(model: Synthesizer) -> list[str]:
    return [
        check_line(model),
        *disclosures(model.schema),
        *_linkage(model.schema, model.history),
        *warnings(model.schema),
    ]


def _linkage(schema: Schema, history: History | None) -> list[str]:
    """How the output's rows hang together."""
    keys = schema.keys if history else replace(schema.keys, references=())
    alone = ["each row is made by itself, so no made-up person recurs"] * bool(schema.person)
    return [*(history.describe(schema) if history else alone), *key_lines(keys)]


def _synth_privately(arguments: Namespace, settings: Settings) -> None:
    """The table is written before any report, which reads real rows and so must not decide what leaves."""
    model = new_synthesizer(settings).fit(arguments.input)
    _write_sample(model, arguments.output)
    say(*_account(model))
    if settings.report:
        from tabunite.cli.reporting import report_privately

        say(f"{OUTSIDE} writing {settings.report}")
        real = read_table(arguments.input, config=settings)
        sample = read_companion(arguments.output, real, settings)
        report_privately(model, real, sample, arguments.output)


def fit(arguments: Namespace) -> None:
    check_outputs([arguments.input, arguments.config], [_file(arguments.output)])
    settings = settings_of(arguments).model_copy(update={"report": None})
    if frames := many_tables(arguments, settings):
        return related_commands.fit(arguments, settings, frames)
    table = arguments.input if settings.epsilon else read_table(arguments.input, config=settings)
    model = new_synthesizer(settings).fit(table)
    model.save(arguments.output)
    rows = f"{'about ' * bool(model.guarantee)}{model.schema.rows:,} rows"
    say(f"wrote {arguments.output}, fitted on {rows}", *_account(model))
    return say_copy_rate(model)


def _file(location: Location) -> Path:
    if not isinstance(location, Path):
        raise TabUniteError(f"{location} is a database, where a file is needed")
    return location


def sample(arguments: Namespace) -> None:
    settings = settings_of(arguments)
    model = Synthesizer.load(arguments.model_file, config=settings)
    if model.is_related:
        return related_commands.sample(arguments, model)
    _check_output(arguments.output, [arguments.model_file, arguments.config], settings)
    _write_sample(model, arguments.output)
    return say(check_line(model))


def impute(arguments: Namespace) -> None:
    settings = settings_of(arguments)
    check_outputs([arguments.model_file, _file(arguments.input), arguments.config], [_file(arguments.output)])
    check_writable(arguments.output)
    model = Synthesizer.load(arguments.model_file, config=settings)
    if model.is_related:
        raise TabUniteError(
            "impute is for one table, and this model is of related tables: fit one, with --table"
        )
    # A model that was fitted on a DataFrame or on Parquet has no layout to say which columns are labels.
    layout, originals = model.schema.layout, {name: x.original for name, x in model.schema.columns.items()}
    labels = {
        name: TextFormat() for name, x in originals.items() if x.dtype == "object" and not x.text_format
    }
    like = replace(layout, text_formats=labels | layout.text_formats)
    table = open_table(arguments.input, settings, like)
    frame = read_companion(table, like, settings)
    check_writable(arguments.output, len(frame), frame)
    filled = model.impute(frame, settings.seed or 0)
    empty = int(frame.isna().to_numpy().sum())
    left = int(filled.isna().to_numpy().sum())
    write_filled(table, frame, filled, layout, arguments.output)
    say(
        f"wrote {arguments.output}: filled {empty - left:,} cells"
        + (f"; {left:,} cannot be guessed" if left else ""),
        *table.layout.notes,
    )


def inspect(arguments: Namespace) -> None:
    settings = settings_of(arguments)
    check_outputs([arguments.input], [arguments.write_config])
    if arguments.write_config and arguments.write_config.exists():
        raise TabUniteError(
            f"{arguments.write_config} exists and may hold your edits: remove it, or choose another name"
        )
    if settings.epsilon:
        say(f"{OUTSIDE} inspecting {arguments.input}")
    if frames := many_tables(arguments, settings):
        related_commands.inspect(arguments, settings, frames)
    else:
        _inspect(arguments, settings, read_table(arguments.input, config=settings))


def _inspect(arguments: Namespace, settings: Settings, frame: pd.DataFrame) -> None:
    schema, evidence = fit_keyed_schema(frame, settings, get_policy(settings.policy))
    split = None if settings.epsilon else split_table(frame, schema, evidence, settings)
    history = split.history if split else None
    if arguments.write_config:
        write_text(
            arguments.write_config,
            config_text(
                schema, evidence, settings, list(map(str, frame.columns)), history.order if history else None
            ),
        )
        say(f"wrote {arguments.write_config}")
    summary: dict[str, Any] = summarise(schema, frame) | {
        "keys": asdict(schema.keys),
        "history": history and asdict(history),
    }
    if arguments.json:
        print(json.dumps(summary, indent=2))
        return
    print(f"{summary['rows']:,} rows, {len(summary['columns']):,} columns; {summary['person']}")
    print(*_linkage(schema, history), "", sep="\n")
    print_columns(summary["columns"])
    print("\nrules that hold in every row:" if summary["rules"] else "\nno rules found")
    main = [rule for rule in summary["rules"] if rule["main"]]
    for rule in main:
        print(f"  {rule['rule']}" + (" (declared)" if rule["declared"] else ""))
    if others := len(summary["rules"]) - len(main):
        print(f"  and {others:,} lesser one(s), which --json lists")
    say(*summary["warnings"])


def _write_sample(model: Synthesizer, output: Location, made: pd.DataFrame | None = None) -> None:
    rows = rows_asked(model.schema, model.config.rows, model.config.scale)
    batches = model.sample_batches() if made is None else [made]
    if isinstance(output, Path) and not dialect_of(output):
        check_writable(output, rows)
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        task = progress.add_task("sampling", total=rows)

        def counted() -> Iterator[pd.DataFrame]:
            for batch in batches:
                yield batch
                progress.advance(task, len(batch))

        notes = write_table(counted(), output, replace=model.config.replace)
    say(f"wrote {output}: {rows:,} rows", *notes)
