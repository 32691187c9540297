"""Keys in words, with their evidence, for `inspect`."""

from typing import Any

from tabunite.keys import KeyGraph, TableKeys
from tabunite.schema.keys.checking import named


def summarise_keys(graph: KeyGraph, name: str) -> dict[str, Any]:
    keys, owner = graph.tables[name], graph.owner(name)
    references = [
        {
            "columns": each.columns,
            "table": each.table,
            "to": each.to,
            "owns": each == owner,
            "reason": each.reason,
        }
        for each in keys.references
    ]
    found = {field: getattr(keys, field) for field in ("key", "unique", "order", "lookup", "reasons")}
    return found | {"references": references}


def key_lines(keys: TableKeys, owner: object = None) -> list[str]:
    def line(field: str, text: str) -> str:
        return f"{text}: {keys.reasons[field]}" if field in keys.reasons else text

    return [
        *[line("person", "holds the people to protect")] * ("person" in keys.reasons),
        *[line("lookup", "a lookup, copied as it is")] * keys.lookup,
        *[line("key", named("key ", keys.key))] * bool(keys.key),
        *(line("unique", named("unique ", each)) for each in keys.unique),
        *(
            f"{named('', each.columns)} refers to {named(each.table, each.to)}"
            f"{', which owns the row' * (each == owner)}: {each.reason}"
            for each in keys.references
        ),
        *[line("order", f"in the order of {keys.order}")] * bool(keys.order),
    ]
