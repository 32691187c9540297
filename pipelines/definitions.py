"""The code location that `workspace.yaml` names. TABUNITE_SUITE chooses the suite."""

from pipelines.graph import build_definitions
from tabunite.bench.launching import chosen_suite

defs = build_definitions(chosen_suite())
