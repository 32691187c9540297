"""What the daemon starts by itself: re-benchmarks on a schedule, on a changed file, and after a failure."""

import json
from pathlib import Path
from typing import Any

import dagster as dg

from assets.common import SCHEDULED
from tabunite.bench.cache.home import Home
from tabunite.bench.results import history
from tabunite.bench.suite import Suite
from tabunite.hashing import source_files, source_sha256

_NIGHTLY = "0 3 * * *"


def rebenchmark_schedule(suite: Suite, job: Any) -> dg.ScheduleDefinition:
    when = suite.schedule

    @dg.schedule(
        cron_schedule=when.cron or _NIGHTLY,
        job=job,
        execution_timezone=when.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING if when.cron else dg.DefaultScheduleStatus.STOPPED,
    )
    def rebenchmark() -> dg.RunRequest | dg.SkipReason:
        """Checks every source again, and computes what changed."""
        home = Home.open()
        with home.alone(SCHEDULED) as is_free:
            if not is_free:
                return dg.SkipReason("the last scheduled run is still going")
        config = {"extra_seed": history.unused_seed(home, suite)} if when.fresh_seed else {}
        return dg.RunRequest(
            run_config={"resources": {"bench": {"config": config}}}, tags={SCHEDULED: "true"}
        )

    return rebenchmark


def file_sensors(suite: Suite, job: Any) -> list[dg.SensorDefinition]:
    """One sensor, if the suite has files of the user's own."""
    paths = [path for entry in suite.datasets for path in entry.dataset().files.values()]

    @dg.sensor(
        job=job,
        minimum_interval_seconds=suite.schedule.watch_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING
        if suite.schedule.watch
        else dg.DefaultSensorStatus.STOPPED,
    )
    def file_changed(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Starts a run once your files have changed and then stayed the same for one more look."""
        if absent := [path for path in paths if not path.exists()]:
            return dg.SkipReason(f"{absent[0]} is not there")
        last, stamps = (
            json.loads(context.cursor or "{}"),
            [_stamp(x) for path in paths for x in source_files(path)],
        )
        if stamps != last.get("stamps"):
            context.update_cursor(json.dumps({"stamps": stamps, "contents": last.get("contents")}))
            return dg.SkipReason("a file may still be being written")
        contents = last["contents"] if last.get("is_read") else list(map(source_sha256, paths))
        context.update_cursor(json.dumps({"stamps": stamps, "contents": contents, "is_read": True}))
        return dg.SkipReason("no file changed") if contents == last["contents"] else dg.RunRequest()

    return [file_changed] if paths else []


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def recovery(failed: dg.DagsterRun) -> dg.RunRequest:
    """Dagster skips all that lies below a failed step, but the other models' scores stand."""
    return dg.RunRequest(job_name="results", run_config={"resources": failed.run_config.get("resources", {})})


def results_sensor(job: Any) -> dg.SensorDefinition:
    @dg.run_failure_sensor(request_job=job, default_status=dg.DefaultSensorStatus.RUNNING)
    def results_after_failure(context: dg.RunFailureSensorContext) -> dg.RunRequest | dg.SkipReason:
        """Makes the leaderboard from the scores that a failed run left."""
        failed = context.dagster_run
        if failed.job_name == job.name:
            return dg.SkipReason("the results themselves failed")
        return recovery(failed)

    return results_after_failure
