"""The Celery app behind `tabunite worker`. `pipelines.cluster` explains its leases."""

import logging
import threading
import time
from typing import Any

from celery import Celery, signals
from celery.worker.state import reserved_requests
from dagster_celery.tasks import create_task
from kombu.exceptions import OperationalError
from redis import RedisError

import pipelines.graph  # noqa: F401  (once here, and not in the process of each step)
from pipelines.cluster import LEASE_SECONDS, LEASES, SETTINGS
from tabunite.bench.launching import broker

app = Celery("tabunite", broker=broker(), backend=broker())
app.conf.update(SETTINGS)
create_task(app)


@signals.worker_ready.connect
def _start_keeping_leases(**_: Any) -> None:
    threading.Thread(target=_keep_leases, daemon=True).start()


def _keep_leases() -> None:
    """Renew this worker's leases, and put the steps whose leases ran out back on their queues."""
    while True:
        try:
            with app.connection_for_write() as connection:
                channel = connection.default_channel
                for request in list(reserved_requests):
                    tag = request.message.delivery_tag
                    channel.client.zadd(LEASES, {tag: time.time()}, xx=True)
                channel.qos.restore_visible(interval=1)
        except (RedisError, OSError, OperationalError) as error:
            logging.getLogger(__name__).warning("cannot renew leases: %s", error)
        time.sleep(LEASE_SECONDS / 4)
