"""Names in asset keys and views."""

import re
from collections.abc import Iterable


def identifier(name: str) -> str:
    """A name as it is spelled in asset keys and view names."""
    return name.lower().replace("-", "_")


def table_identifiers(tables: Iterable[str]) -> dict[str, str]:
    """A different one for each table, whose own name may hold any character."""
    found: dict[str, str] = {}
    for table in tables:
        found[table] = re.sub(r"\W+", "_", table.lower())[:50]
        while list(found.values()).count(found[table]) > 1:
            found[table] += "_"
    return found
