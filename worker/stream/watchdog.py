"""Notices that no broker answers, long before the call that the loop waits on gives up."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from worker.kafka.cluster import Cluster
from worker.monitoring.monitor import Monitor
from worker.monitoring.trouble import Reason

_EVERY_SECONDS = 1.0
# The first may have gone to the one broker that is frozen.
_UNANSWERED_PINGS = 2

log = logging.getLogger(__name__)


@contextmanager
def watching(cluster: Cluster, monitor: Monitor) -> Iterator[None]:
    finished = threading.Event()

    def watch() -> None:
        unanswered = 0
        while not finished.wait(_EVERY_SECONDS):
            unanswered = 0 if cluster.answers() else unanswered + 1
            if unanswered == _UNANSWERED_PINGS and not finished.is_set():
                cause = f"no broker answers at {cluster.address}"
                log.warning("Kafka is unreachable: %s", cause)
                monitor.troubled(Reason.KAFKA_UNREACHABLE, cause)

    threading.Thread(target=watch, name="watchdog", daemon=True).start()
    try:
        yield
    finally:
        finished.set()
