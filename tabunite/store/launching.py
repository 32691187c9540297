"""Starting the pipeline's programs, from a checkout or an installed wheel, in any folder."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

from tabunite.store.home import Home, write_text
from tabunite.store.suite import Suite, load_suite

_PACKAGE = Path(__file__).parents[1]
# A wheel has `assets`, `pipelines` and `workspace.yaml` inside the package, and a checkout beside it.
PROJECT = _PACKAGE / "_project" if (_PACKAGE / "_project").is_dir() else _PACKAGE.parent
SUITES = PROJECT / "pipelines" / "suites"

_DAGSTER_SETTINGS = """\
telemetry:
  enabled: false
nux:
  enabled: false
# Capturing a step's output would hide the progress bar from the terminal.
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
"""


def chosen_suite() -> Suite:
    flags = json.loads(os.environ.get("TABUNITE_SUITE_FLAGS", "{}"))
    return load_suite(os.environ.get("TABUNITE_SUITE") or None, SUITES, flags)


def dagster_home(home: Home) -> Path:
    """Where Dagster keeps its log of runs, so that the UI shows those of the command line too."""
    settings = home.folder("dagster") / "dagster.yaml"
    if not settings.exists():
        write_text(settings, _DAGSTER_SETTINGS)
    return settings.parent


def launch(module: str, *arguments: str, suite: str | None, flags: Mapping[str, Any]) -> NoReturn:
    """Become `python -m module`, so that signals and the exit status need no passing on."""
    os.environ["TABUNITE_SUITE_FLAGS"] = json.dumps(flags)
    if suite:
        os.environ["TABUNITE_SUITE"] = suite
    chosen_suite()  # a mistake in it gets its one line here, before Dagster is loaded
    home = Home.open()
    os.environ["DAGSTER_HOME"] = str(dagster_home(home))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(PROJECT), os.environ.get("PYTHONPATH")]))
    os.environ["PYTHONSAFEPATH"] = "1"  # or the user's own folder named `assets` would be imported
    os.execv(sys.executable, [sys.executable, "-m", module, *arguments])
