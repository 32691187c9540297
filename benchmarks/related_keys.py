"""Which of the public sets' keys are found when nothing declares them?"""

from collections import Counter
from pathlib import Path
from time import process_time

import pandas as pd
from related_sets import load_set

from tabunite.environment import variables
from tabunite.keys import KeyGraph
from tabunite.schema.keys.finding import find_keys
from tabunite.settings import Settings


def facts(graph: KeyGraph) -> set[tuple[str, str, object]]:
    """A primary key counts as a unique one, since which of them is primary is a matter of taste."""
    found: set[tuple[str, str, object]] = set()
    for name, keys in graph.tables.items():
        found |= {("reference", name, (each.columns, each.table)) for each in keys.references}
        found |= {("key", name, tuple(sorted(each))) for each in (keys.key, *keys.unique) if each}
        found |= {(what, name, value) for what in ("order", "lookup") if (value := getattr(keys, what))}
    return found


def main() -> None:
    counts, seconds = Counter[tuple[str, str]](), {}
    for folder in sorted((Path(str(variables().mirror)) / "related").iterdir()):
        case = load_set(folder.name)
        wanted = facts(case.graph)
        for frame in case.train.values():
            frame.attrs.clear()  # where a database's own keys travel
        start = process_time()
        found = facts(find_keys(case.train, Settings()))
        seconds[case.name] = round(process_time() - start, 1)
        for outcome, some in (
            ("found", wanted & found),
            ("missed", wanted - found),
            ("more", found - wanted),
        ):
            counts.update((what, outcome) for what, _, _ in some)
            if some and outcome != "found":
                print(case.name, outcome, sorted(some, key=str))
    print(pd.Series(counts).unstack(fill_value=0), f"CPU seconds: {seconds}", sep="\n")


if __name__ == "__main__":
    main()
