"""What the commands for one table and for many share in talking to the user."""

import sys
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tabunite.metrics.gate import Check
from tabunite.settings import Settings
from tabunite.synthesizer import Synthesizer


class _Reported(Synthesizer):
    """Outlives a failed self-check for as long as it takes to write the report, which then fails."""

    def _refuse(self, check: Check) -> None:
        pass


def new_synthesizer(settings: Settings) -> Synthesizer:
    sort = _Reported if settings.report else Synthesizer
    return sort(seed=settings.seed, progress=sys.stderr.isatty(), config=settings)


def say(*lines: str) -> None:
    for line in dict.fromkeys(lines):
        print(line, file=sys.stderr)


def check_line(model: Synthesizer) -> str:
    if model.guarantee:
        return "\n".join([*model.guarantee.lines(), *model.guarantee.losses])
    if (check := model.check) is None:
        why = "this model was saved without one" if model.policy.is_safe else "the `paper` policy makes none"
        return f"self-check: not run, as {why}"
    return f"self-check: {check.outcome} ({check.detail or 'no sign that the model remembers real people'})"


def say_copy_rate(model: Synthesizer) -> None:
    if model.copy_rate is not None:
        redrawn = "those that point to a person" if model.history else "those"
        advice = f"; `synth` redraws {redrawn}, but `sample` cannot" if model.copy_rate else ""
        say(f"copy rate: {model.copy_rate:.2%} of its rows equal a rare real row{advice}")


def print_columns(columns: list[dict[str, Any]]) -> None:
    listing = Table("column", "kind", "why", "empty", "in the output", box=None, pad_edge=False)
    for each in columns:
        cells = (each["name"], each["kind"], each["reason"], f"{each['empty']:,}", each["output"])
        listing.add_row(*map(Text, cells))
    Console(width=None if sys.stdout.isatty() else 240).print(listing)
