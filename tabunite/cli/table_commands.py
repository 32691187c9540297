"""What synth, fit, sample, impute and inspect do. Whatever can be refused is refused before training."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from tabunite.cli.flags import settings_of
from tabunite.errors import CheckFailedError, TabUniteError
from tabunite.files import write_text
from tabunite.io.reading import open_table, read_companion, read_table
from tabunite.io.writing import check_outputs, check_writable, write_filled, write_table
from tabunite.metrics.gate import Check
from tabunite.privacy.policy import get_policy
from tabunite.schema.config_file import config_text
from tabunite.schema.fitting import fit_schema
from tabunite.schema.summary import disclosures, summarise, warnings
from tabunite.settings import Settings
from tabunite.synthesizer import Synthesizer
from tabunite.text.formats import TextFormat

OUTSIDE = "what follows reads the real rows, and is outside the guarantee:"


def synth(arguments: Namespace) -> None:
    settings = settings_of(arguments)
    check_outputs([arguments.input, arguments.config], [arguments.output, settings.report])
    check_writable(arguments.output, settings.rows)
    if settings.epsilon:
        return _synth_privately(arguments, settings)
    frame = read_table(arguments.input, config=settings)
    kept = frame.drop(columns=[name for name in frame if str(name) in settings.drop])
    check_writable(arguments.output, settings.rows or len(frame), kept)
    model = _fitted(frame, settings)
    if settings.report:
        _report(model, frame, settings.report)
    _write_sample(model, arguments.output)
    return _say(_check_line(model), *disclosures(model.schema), *warnings(model.schema))


def _synth_privately(arguments: Namespace, settings: Settings) -> None:
    """The table is written before any report, which reads real rows and so must not decide what leaves."""
    model = _fitted(arguments.input, settings)
    _write_sample(model, arguments.output)
    _say(_check_line(model), *disclosures(model.schema), *warnings(model.schema))
    if settings.report:
        from tabunite.evaluation import evaluate
        from tabunite.report.html import write_report

        _say(f"{OUTSIDE} writing {settings.report}")
        real = read_table(arguments.input, config=settings)
        sample = read_companion(arguments.output, real, settings)
        write_report(evaluate(real, sample, config=settings), settings.report, model.guarantee)


class _Reported(Synthesizer):
    """Outlives a failed self-check for as long as it takes to write the report, which then fails."""

    def _refuse(self, check: Check) -> None:
        pass


def _report(model: Synthesizer, frame: pd.DataFrame, path: str) -> None:
    from tabunite.evaluation import evaluate
    from tabunite.report.html import write_report

    assert model.held_out is not None
    # The model is judged on unsteered rows, as many as it learned from.
    train, holdout = frame[~model.held_out], frame[model.held_out]
    sample = model.sample(len(train), model.options.seed, where=())
    config, person = model.config, model.schema.person
    if person and len(person.columns) == 1:  # among fewer rows, another column might be taken for the person
        config = Settings.load(config, person=person.columns[0])
    evaluation = evaluate(train, sample, holdout, kinds=model.schema.kinds, config=config)
    if model.check and not model.check.passed:
        evaluation = replace(evaluation, checks=[*evaluation.checks, model.check])
    write_report(evaluation, path)
    _say(f"wrote {path}, scored against {len(holdout):,} rows that were held back. {evaluation.verdict[0]}")
    if failed := [check.detail for check in evaluation.checks if not check.passed]:
        raise CheckFailedError(
            f"no table was written, as the report failed it: {'; '.join(failed)}. "
            f"See {path}, then try the default model and policy, or more people's rows"
        )


def _check_line(model: Synthesizer) -> str:
    if model.guarantee:
        return "\n".join([*model.guarantee.lines(), *model.guarantee.losses])
    if (check := model.check) is None:
        why = "this model was saved without one" if model.policy.is_safe else "the `paper` policy makes none"
        return f"self-check: not run, as {why}"
    return f"self-check: {check.outcome} ({check.detail or 'no sign that the model remembers real people'})"


def fit(arguments: Namespace) -> None:
    check_outputs([arguments.input, arguments.config], [arguments.output])
    settings = settings_of(arguments).model_copy(update={"report": None})
    model = _fitted(
        arguments.input if settings.epsilon else read_table(arguments.input, config=settings), settings
    )
    model.save(arguments.output)
    _say(
        f"wrote {arguments.output}, fitted on {'about ' * bool(model.guarantee)}{model.schema.rows:,} rows",
        _check_line(model),
        *disclosures(model.schema),
        *warnings(model.schema),
    )
    if model.copy_rate is not None:
        advice = "; `synth` redraws those, but `sample` cannot" if model.copy_rate else ""
        _say(f"copy rate: {model.copy_rate:.2%} of its rows equal a rare real row{advice}")


def sample(arguments: Namespace) -> None:
    settings = settings_of(arguments)
    check_outputs([arguments.model_file, arguments.config], [arguments.output])
    check_writable(arguments.output, settings.rows)
    model = Synthesizer.load(arguments.model_file, config=settings)
    _write_sample(model, arguments.output)
    _say(_check_line(model))


def impute(arguments: Namespace) -> None:
    settings = settings_of(arguments)
    check_outputs([arguments.model_file, arguments.input, arguments.config], [arguments.output])
    check_writable(arguments.output)
    model = Synthesizer.load(arguments.model_file, config=settings)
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
    _say(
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
        _say(f"{OUTSIDE} inspecting {arguments.input}")
    frame = read_table(arguments.input, config=settings)
    schema, evidence = fit_schema(frame, settings, get_policy(settings.policy))
    if arguments.write_config:
        write_text(
            arguments.write_config, config_text(schema, evidence, settings, list(map(str, frame.columns)))
        )
        _say(f"wrote {arguments.write_config}")
    summary = summarise(schema, frame)
    if arguments.json:
        print(json.dumps(summary, indent=2))
        return
    listing = Table("column", "kind", "why", "empty", "in the output", box=None, pad_edge=False)
    for each in summary["columns"]:
        cells = (each["name"], each["kind"], each["reason"], f"{each['empty']:,}", each["output"])
        listing.add_row(*map(Text, cells))
    print(f"{summary['rows']:,} rows, {len(summary['columns']):,} columns; {summary['person']}\n")
    Console(width=None if sys.stdout.isatty() else 240).print(listing)
    print("\nrules that hold in every row:" if summary["rules"] else "\nno rules found")
    main = [rule for rule in summary["rules"] if rule["main"]]
    for rule in main:
        print(f"  {rule['rule']}" + (" (declared)" if rule["declared"] else ""))
    if others := len(summary["rules"]) - len(main):
        print(f"  and {others:,} lesser one(s), which --json lists")
    _say(*summary["warnings"])


def _say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def _fitted(frame: pd.DataFrame | Path, settings: Settings) -> Synthesizer:
    sort = _Reported if settings.report else Synthesizer
    return sort(seed=settings.seed, progress=sys.stderr.isatty(), config=settings).fit(frame)


def _write_sample(model: Synthesizer, output: Path) -> None:
    rows, batches = model.config.rows or model.schema.rows, model.sample_batches()
    check_writable(output, rows)
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        task = progress.add_task("sampling", total=rows)

        def counted() -> Iterator[pd.DataFrame]:
            for batch in batches:
                yield batch
                progress.advance(task, len(batch))

        write_table(counted(), output)
    _say(f"wrote {output}: {rows:,} rows")
