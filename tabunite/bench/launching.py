"""Starting the pipeline's programs, from a checkout or an installed wheel, in any folder."""

import json
import os
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

from tabunite.bench.cache.fingerprints import fingerprint
from tabunite.bench.cache.home import Home
from tabunite.bench.suite import Suite, load_suite, locate_suite
from tabunite.environment import variables
from tabunite.errors import TabUniteError
from tabunite.files import write_text

_PACKAGE = Path(__file__).parents[1]
# A wheel has `assets`, `pipelines` and `workspace.yaml` inside the package, and a checkout beside it.
PROJECT = _PACKAGE / "_project" if (_PACKAGE / "_project").is_dir() else _PACKAGE.parent
SUITES = PROJECT / "pipelines" / "suites"

_FIRST_DAGSTER_SETTINGS = """\
telemetry:
  enabled: false
nux:
  enabled: false
# Capturing a step's output would hide the progress bar from the terminal.
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
"""
_DAGSTER_SETTINGS = f"""{_FIRST_DAGSTER_SETTINGS}\
# A killed run stays "started" for ever, and ten of those would fill the queue.
concurrency:
  runs:
    max_concurrent_runs: -1
# Or each step that has a process of its own announces that on the terminal.
python_logs:
  python_log_level: INFO
"""


def choose(suite: str | None, flags: Mapping[str, Any]) -> Suite:
    """Make this the suite of this process and of those that it starts."""
    os.environ["TABUNITE_SUITE_FLAGS"] = json.dumps(flags)
    if suite:
        os.environ["TABUNITE_SUITE"] = suite
    return chosen_suite()


def choice() -> str:
    """The chosen suite as text, from which a process in any folder or on another machine can load it."""
    name, flags = variables().suite, variables().suite_flags
    return json.dumps([name and str(locate_suite(name, SUITES).absolute()), flags])


def chosen_suite(chosen: str | None = None) -> Suite:
    name, flags = json.loads(chosen or choice())
    return load_suite(name, SUITES, flags)


def broker() -> str | None:
    """The Redis through which steps go to workers, if they do."""
    url = variables().broker
    if url and not (find_spec("dagster_celery") and find_spec("redis")):
        raise TabUniteError("TABUNITE_BROKER needs the cluster extra: pip install 'tabunite[cluster]'")
    return url


def workspace() -> list[str]:
    """Where `dagster dev` finds the definitions."""
    if not broker():
        return ["--workspace", str(PROJECT / "workspace.yaml")]
    # A worker loads the file that the run came from, and has none of this process's variables.
    chosen = choice()
    file = Home.open().folder("dagster", "suites") / f"suite_{fingerprint(chosen)}.py"
    write_text(file, f"from pipelines.graph import definitions_of\n\ndefs = definitions_of({chosen!r})\n")
    return ["--python-file", str(file), "--working-directory", str(PROJECT)]


def dagster_home(home: Home) -> Path:
    """Where Dagster keeps its log of runs, so that the UI shows those of the command line too."""
    settings = home.folder("dagster") / "dagster.yaml"
    if not settings.exists() or settings.read_text() == _FIRST_DAGSTER_SETTINGS:
        write_text(settings, _DAGSTER_SETTINGS)
    return settings.parent


def launch(module: str, *arguments: str) -> NoReturn:
    """Become `python -m module`, so that signals and the exit status need no passing on."""
    broker()  # a mistake in it gets its one line here, before Dagster is loaded
    home = Home.open()
    os.environ["TABUNITE_HOME"] = str(home.root)
    os.environ["DAGSTER_HOME"] = str(dagster_home(home))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(PROJECT), os.environ.get("PYTHONPATH")]))
    os.environ["PYTHONSAFEPATH"] = "1"  # or the user's own folder named `assets` would be imported
    os.execv(sys.executable, [sys.executable, "-m", module, *arguments])
