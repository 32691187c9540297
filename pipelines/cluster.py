"""Celery's settings, under which a step outlives its worker.

Redis holds a step until it has ended, and hands it to another worker once its lease runs out. Its worker
keeps renewing the lease, so a day's training is handed out once, and a dead worker's step within minutes.
"""

from tabunite.environment import variables

LEASE_SECONDS = variables().lease_seconds
LEASES = "tabunite-leases"  # Redis's sorted set of when each running step was last vouched for

SETTINGS = {
    "task_acks_late": True,
    "worker_prefetch_multiplier": 1,
    # A fresh process for each step gives its memory back, on a GPU too.
    "worker_max_tasks_per_child": 1,
    "broker_connection_retry_on_startup": True,
    "broker_transport_options": {
        "visibility_timeout": LEASE_SECONDS,
        "unacked_index_key": LEASES,
        "unacked_mutex_expire": max(int(LEASE_SECONDS), 1),
        "max_retries": 3,
    },
}
