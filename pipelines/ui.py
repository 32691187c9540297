"""`tabunite ui`: check that the suite's definitions load, then become `dagster dev`."""

import os
import sys

import dagster as dg

from pipelines.graph import build_definitions
from tabunite.bench.launching import chosen_suite

if __name__ == "__main__":
    try:
        build_definitions(chosen_suite())
    except dg.DagsterInvalidDefinitionError as error:  # such as a cron line that is none
        print(f"tabunite: {' '.join(str(error).split())}", file=sys.stderr)
        sys.exit(2)
    os.execv(sys.executable, [sys.executable, "-m", "dagster", "dev", *sys.argv[1:]])
