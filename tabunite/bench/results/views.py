"""The SQL of the views. Each reads files only, never another view, so no table of a user's can change one."""

import glob
from pathlib import Path

from tabunite.bench.cache import ledgers
from tabunite.bench.cache.home import Home
from tabunite.bench.names import identifier
from tabunite.bench.published.figures import FILE as PUBLISHED
from tabunite.files import write_text
from tabunite.metrics.registry import REGISTRY

CORE = ("history", "metrics", "leaderboard", "samples", "runs", "published")

_ENTRANT = "dataset, split, model, effort, policy, settings, sampler_steps"
_BADNESS = {
    "high": "-mean",
    "low": "mean",
    "ideal": "abs(mean - max(mean) FILTER (metric = '{}_ideal') OVER entrant)",
}


def definitions(home: Home) -> dict[str, str]:
    """Every view's query by its name, with the files behind them made ready to read."""
    ledgers.tidy(home, "runs")
    history, runs = history_rows(home), _parquet(home.root / "runs", "/*.parquet")
    tables = sorted(path for path in home.folder("tables").glob("*.parquet") if path.exists())
    return {path.stem: _table(path) for path in tables} | {
        "history": f"SELECT * EXCLUDE (sample_path, entry) FROM {history}",
        "metrics": f"SELECT * EXCLUDE (sample_path, entry) FROM ({_latest(history)})",
        "leaderboard": _leaderboard(history, runs),
        "samples": f"""
            SELECT DISTINCT {_ENTRANT}, seed, sample, {_text(f"{home.root}/")} || sample_path AS path
            FROM ({_latest(history)})""",
        "runs": f"FROM {runs}",
        "published": _published(home),
    }


def add_table(home: Home, name: str, file: Path) -> str:
    """Have a view show a stored Parquet file. Gives the name as the view spells it."""
    return home.link("tables", f"{identifier(name)}.parquet", file).stem


def standing_entries(home: Home) -> str:
    """A query for the entries of the history that the leaderboard is made of."""
    return f"SELECT DISTINCT entry FROM ({_standing(history_rows(home))})"


def history_rows(home: Home) -> str:
    """What to select from for every score that was ever entered."""
    ledgers.tidy(home, "history")
    return _parquet(home.root / "history", "/*.parquet")


def _latest(history: str) -> str:
    """A run that asks for some scores leaves standing the others of the same table, data and code."""
    version, trial = "concat(data_version, code_version, sample_path)", f"{_ENTRANT}, seed, sample"
    return f"""
        FROM (FROM {history} QUALIFY {version} = arg_max({version}, created_at) OVER (PARTITION BY {trial}))
        QUALIFY created_at = max(created_at) OVER (PARTITION BY {trial}, metric)"""


def _standing(history: str) -> str:
    """Scores from other data, or samples left over from other code, must not be averaged or ranked."""
    return f"""
        FROM ({_latest(history)})
        QUALIFY data_version = arg_max(data_version, created_at) OVER (PARTITION BY dataset, split)
            AND code_version = arg_max(code_version, created_at) OVER (PARTITION BY {_ENTRANT})"""


def _leaderboard(history: str, runs: str) -> str:
    """A model whose latest step failed has the cause beside its older scores, or else rows without a mean."""
    failing = "dataset, model, effort, policy, settings"
    badness = " ".join(
        f"WHEN '{name}' THEN " + _BADNESS.get(str(metric.best), f"abs(mean - {metric.best})").format(name)
        for name, metric in REGISTRY.items()
        if metric.ranked
    )
    return f"""
        WITH averaged AS (
            SELECT {_ENTRANT}, metric, avg(value) AS mean, stddev_samp(value) AS spread, count(*) AS samples,
                is_control, list_sort(list_distinct(flatten(list(failed_checks)))) AS failed_checks
            FROM ({_standing(history)}) GROUP BY ALL
        ), judged AS (
            SELECT *, CASE WHEN NOT is_control THEN CASE metric {badness} END END AS badness
            FROM averaged WINDOW entrant AS (PARTITION BY {_ENTRANT})
        ), failed AS (
            SELECT {failing}, failure FROM {runs} WHERE model IS NOT NULL
            QUALIFY row_number() OVER (PARTITION BY dataset, model ORDER BY created_at DESC) = 1
                AND failure IS NOT NULL
        )
        FROM (
            SELECT {_ENTRANT}, metric, mean, spread,
                CASE WHEN badness IS NOT NULL
                    THEN rank() OVER (PARTITION BY dataset, split, metric ORDER BY badness NULLS LAST)
                END AS rank,
                samples, is_control, failed_checks, failure
            FROM judged LEFT JOIN failed USING ({failing})
            UNION ALL BY NAME
            SELECT *, 0 AS samples, false AS is_control, []::VARCHAR[] AS failed_checks
            FROM failed ANTI JOIN judged USING ({failing})
                LEFT JOIN (SELECT DISTINCT dataset, split, metric FROM judged) USING (dataset)
        ) ORDER BY dataset, split, metric, rank NULLS LAST, model"""


def _table(link: Path) -> str:
    # DuckDB remembers a view's columns, so the text must change when the link moves to another file.
    return f"FROM {_parquet(link)} /* {link.resolve().parent.name} */"


def _published(home: Home) -> str:
    # A copy, so that the database outlives the environment that TabUnite was installed in.
    copy = home.root / "published.csv"
    if not copy.exists() or copy.read_bytes() != PUBLISHED.read_bytes():
        write_text(copy, PUBLISHED.read_text(encoding="utf-8"))
    types = "{'value': 'DOUBLE', 'spread': 'DOUBLE'}"
    return f"FROM read_csv({_text(glob.escape(str(copy)))}, types = {types}, hive_partitioning = false)"


def _parquet(path: Path, pattern: str = "") -> str:
    return f"read_parquet({_text(glob.escape(str(path)) + pattern)}, hive_partitioning = false)"


def _text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
