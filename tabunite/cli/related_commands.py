"""What synth, fit, sample and inspect do with many tables."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from tabunite.cli.telling import check_line, new_synthesizer, print_columns, say, say_copy_rate
from tabunite.errors import TabUniteError
from tabunite.files import write_text
from tabunite.io.destinations import holds_only_many
from tabunite.io.formats import format_of
from tabunite.io.locations import Location
from tabunite.io.tables import check_destination, notes_of, write_tables
from tabunite.io.writing import check_outputs, check_writable, write_table
from tabunite.keys import KeyGraph
from tabunite.models.registry import DEFAULT_MODEL
from tabunite.related.encoding import encode
from tabunite.schema.config_file import related_config_text
from tabunite.schema.keys.finding import find_keys_to_fit
from tabunite.schema.keys.matching import column_of
from tabunite.schema.keys.summary import key_lines, summarise_keys
from tabunite.schema.summary import column_entry, disclosures, warnings
from tabunite.schema.table import Schema
from tabunite.settings import Settings
from tabunite.synthesizer import Synthesizer, rows_asked

Frames = dict[str, pd.DataFrame]


def synth(arguments: Namespace, settings: Settings, frames: Frames) -> None:
    inputs = [arguments.input, arguments.config]
    kept = {
        name: frame.drop(columns=[x for x in frame if str(x) in settings.of_table(name).drop])
        for name, frame in frames.items()
    }
    check_destination(arguments.output, kept, inputs, settings.replace)
    model = new_synthesizer(settings).fit(frames)
    made = model.sample()
    if settings.report:
        from tabunite.cli.reporting import write_judged

        write_judged(model, frames, made, arguments.output, lambda: _write(made, model, arguments.output))
    else:
        _write(made, model, arguments.output)
    say(check_line(model), *_disclosures(model), *notes_of(frames))


def fit(arguments: Namespace, settings: Settings, frames: Frames) -> None:
    model = new_synthesizer(settings).fit(frames)
    model.save(arguments.output)
    say(
        f"wrote {arguments.output}, fitted on {_sizes(frames)}",
        check_line(model),
        *_disclosures(model),
        *notes_of(frames),
    )
    say_copy_rate(model)


def sample(arguments: Namespace, model: Synthesizer) -> None:
    if (
        isinstance(output := arguments.output, Path)
        and format_of(output)
        and output.suffix
        and not holds_only_many(output)
        and output.suffix.lower() != ".xlsx"
    ):
        return _write_fullest_sheet(model, output, [arguments.model_file, arguments.config])
    check_destination(arguments.output, None, [arguments.model_file, arguments.config], model.config.replace)
    _write(model.sample(), model, arguments.output)
    return say(check_line(model), *model.notes)


def _write_fullest_sheet(model: Synthesizer, output: Path, inputs: list[Path]) -> None:
    """A model of a workbook used to be one of its fullest sheet, and scripts ask it for just that."""
    check_outputs(inputs, [output])
    check_writable(output, model.config.rows)
    name, schema = max(model.schemas.items(), key=lambda each: each[1].rows * len(each[1].columns))
    if schema.layout.extension or not schema.layout.suffix:
        raise TabUniteError(
            f"{output} can hold only one table: name a folder, a workbook (.xlsx) or a database"
        )
    rows = rows_asked(schema, model.config.rows, model.config.scale)
    scale = rows / schema.rows
    while len(frame := model.sample(scale=1.1 * scale)[name]) < rows:
        scale *= 2
    write_table(frame.head(rows), output)
    say(f"wrote {output}: {rows:,} rows of {name!r} alone; a workbook or a folder would get every table")


def _write(frames: Frames, model: Synthesizer, output: Location) -> None:
    notes = write_tables(frames, output, model.keys, model.config.replace)
    say(f"wrote {output}: {_sizes(frames)}", *notes)


def _sizes(frames: Frames) -> str:
    return f"{sum(map(len, frames.values())):,} rows in {len(frames):,} tables"


def _disclosures(model: Synthesizer) -> list[str]:
    graph = model.keys
    inferred = sum(
        not x.reason.startswith("declared") for keys in graph.tables.values() for x in keys.references
    )
    return [
        *[f"the people to protect are the rows of {graph.person!r}"] * bool(graph.person),
        *[f"{inferred:,} reference(s) were inferred: `tabunite inspect` shows why"] * bool(inferred),
        *model.notes,
        *(
            f"{name}: {line}"
            for name, each in model.schemas.items()
            for line in (*disclosures(each), *warnings(each))
        ),
    ]


def inspect(arguments: Namespace, settings: Settings, real: Frames) -> None:
    frames, graph = find_keys_to_fit(real, settings)
    plan = encode(frames, graph, settings, model=DEFAULT_MODEL).plan
    if arguments.write_config:
        columns = {name: list(map(str, frame.columns)) for name, frame in real.items()}
        write_text(Path(arguments.write_config), related_config_text(graph, plan.schemas, settings, columns))
        say(f"wrote {arguments.write_config}")
    tables = {
        name: _summary(name, frame, graph, plan.schemas.get(name), settings) for name, frame in real.items()
    }
    notes = [
        *notes_of(real),
        *plan.notes(),
        *(f"{name}: {line}" for name, each in plan.schemas.items() for line in warnings(each)),
    ]
    if arguments.json:
        print(
            json.dumps(
                {"person": graph.person, "tables": tables, "rules": plan.rules(), "warnings": notes}, indent=2
            )
        )
        return
    print(_sizes(real))
    for name, table in tables.items():
        print(f"\n{name}: {table['rows']:,} rows")
        lines = [*key_lines(graph.tables[name], graph.owner(name)), *(f"rule: {x}" for x in table["rules"])]
        print(*(f"  {line}" for line in lines), "", sep="\n")
        print_columns(table["columns"])
    if plan.rules():
        print("\nrules across tables and rows:", *plan.rules(), sep="\n  ")
    say(*notes)


def _summary(
    name: str, frame: pd.DataFrame, graph: KeyGraph, schema: Schema | None, settings: Settings
) -> dict[str, Any]:
    keys, dropped = graph.tables[name], settings.of_table(name).drop
    learned = (
        {(entry := column_entry(schema, x))["name"]: entry for x in schema.columns.values()} if schema else {}
    )
    parents = {column: each.table for each in keys.references for column in each.columns}
    columns = []
    for column in (each for each in map(str, frame.columns) if each not in dropped):
        entry = {"name": column, "kind": "key" if column in keys.key else "", "reason": ""}
        if keys.lookup:
            entry["output"] = "copied"
        elif column in parents:
            entry |= {"kind": "reference", "output": f"keys of {parents[column]}"}
        else:
            entry = learned.get(column, entry | {"output": "fresh ids" if column in keys.key else "made up"})
        columns.append(entry | {"empty": int(column_of(frame, column).isna().sum())})
    rules = [rule.describe() for rule in schema.rules] if schema else []
    return {"rows": len(frame), **summarise_keys(graph, name), "columns": columns, "rules": rules}
