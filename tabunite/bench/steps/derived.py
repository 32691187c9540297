"""A table that is computed from raw files before it is split."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tabunite.datasets.splitting import DERIVED_FILE


def derive(out: Path, raw: Path, derivation: str) -> dict[str, Any]:
    resolve_name(derivation)(raw, out / DERIVED_FILE)
    return {}
