"""Running a program in any Python environment through Dagster Pipes."""

import os
import signal
import subprocess
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dagster as dg

from tabunite.bench.launching import PROJECT
from tabunite.errors import TabUniteError

_LOGGED_LINES = 40

# Pipes warns of its own call to this.
warnings.filterwarnings("ignore", "Function `PipesMessageReader.expected_writer_count`", dg.PreviewWarning)


def launch(command: Sequence[str], request: Mapping[str, Any], limit_seconds: float | None) -> Any:
    """The program's answer. It works in `request["folder"]`."""
    context, folder = dg.AssetExecutionContext.get(), Path(request["folder"])
    log = folder / "output.txt"
    injector, reader = dg.PipesTempFileContextInjector(), dg.PipesTempFileMessageReader()
    with (
        dg.open_pipes_session(context, injector, reader, extras=request) as session,
        log.open("wb") as output,
        TemporaryDirectory() as scratch,  # not in the store, whose paths are too long for a socket
    ):
        # Our own folders, `assets` among them, must not shadow the generator's imports.
        search = [each for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each != str(PROJECT)]
        variables = {"TMPDIR": scratch, "PYTHONPATH": os.pathsep.join(search), "PYTHONSAFEPATH": "1"}
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **variables, **session.get_bootstrap_env_vars()},
            stdin=subprocess.PIPE,  # the program ends itself when this closes
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        with process:
            try:
                status = process.wait(limit_seconds)
            except subprocess.TimeoutExpired:
                raise TabUniteError(f"the generator overran its limit of {limit_seconds:g} s") from None
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
    if status or not session.get_custom_messages():
        lines = log.read_text(errors="replace").strip().splitlines()[-_LOGGED_LINES:]
        context.log.error("\n".join(lines))
        ending = (
            f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
        )
        raise TabUniteError(
            f"the generator {ending}" + (f": {lines[-1][:300]}" if lines and status > 0 else "")
        )
    return session.get_custom_messages()[-1]
