"""Where steps run: in this process, in several, or on Celery workers."""

import dagster as dg

from tabunite.bench.launching import broker
from tabunite.environment import variables


def chosen_executor() -> dg.ExecutorDefinition:
    if broker():
        from dagster_celery import celery_executor

        from pipelines.cluster import SETTINGS

        # By the variable's name, so that a password in the address is not written into the run log.
        address = {"env": "TABUNITE_BROKER"}
        return celery_executor.configured({"broker": address, "backend": address, "config_source": SETTINGS})
    if (jobs := variables().jobs) > 1:
        return dg.multiprocess_executor.configured({"max_concurrent": jobs})
    # One training takes every core, and a process for each step would cost seconds even on a cache hit.
    return dg.in_process_executor
