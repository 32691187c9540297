import json
import re

import pytest

from tabunite.bench.cache import ledgers
from tabunite.bench.launching import PROJECT
from tabunite.cli.main import main

PAGES = sorted((PROJECT / "docs").glob("*.md"))
QUERIES = [query for page in PAGES for query in re.findall(r"```sql\n(.*?)```", page.read_text(), re.DOTALL)]


def test_the_queries_are_found():
    assert len(QUERIES) > 10


@pytest.mark.parametrize("query", QUERIES, ids=range(1, len(QUERIES) + 1))
def test_a_documented_query_finds_rows(project, capsys, query):
    # The test's small run stands in for one on Adult, so that the published figures have something to join.
    scores = "SELECT * EXCLUDE (created_at) REPLACE ('adult' AS dataset) FROM 'home/history/*.parquet'"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.folder)
        assert main(["sql", "--json", scores]) == 0
    ledgers.append(project.home, "history", json.loads(capsys.readouterr().out))
    ledgers.append(project.home, "runs", [ledgers.run_row({"stage": "checkpoint"}, 1.0, "out of memory")])
    assert main(["sql", "--json", query]) == 0
    assert json.loads(capsys.readouterr().out)
