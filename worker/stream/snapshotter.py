"""Snapshots on a timer, written beside the loop."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor

from model_store.snapshots.format import Capture
from model_store.snapshots.store import Store
from worker.journal.replica import Replica
from worker.monitoring.monitor import Monitor

log = logging.getLogger(__name__)


class Snapshotter:
    """The store is only a cache of the journal, so a failed write is reported and tried again."""

    def __init__(self, store: Store, every_seconds: float, monitor: Monitor) -> None:
        self.saved_position: int | None = None
        self._store = store
        self._every_seconds = every_seconds
        self._monitor = monitor
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="snapshot")
        self._writing: Future[None] | None = None
        self._due = time.monotonic() + every_seconds

    def save_if_due(self, replica: Replica) -> None:
        if time.monotonic() >= self._due and (self._writing is None or self._writing.done()):
            self._start(replica)

    def save_now(self, replica: Replica) -> None:
        self._finish()
        self._start(replica)
        self._finish()

    def _start(self, replica: Replica) -> None:
        self._finish()
        position = replica.cursor.position
        if replica.model.version and position != self.saved_position:
            self._due = time.monotonic() + self._every_seconds
            self._writing = self._thread.submit(self._write, replica.capture(), position)

    def _finish(self) -> None:
        if self._writing:
            self._writing.result()

    def _write(self, capture: Capture, position: int) -> None:
        started = time.monotonic()
        try:
            self._store.save(capture)
        except OSError as error:
            log.error("Cannot write a snapshot (%s); the journal still holds everything", error)
            self._monitor.snapshot_failed()
        else:
            self.saved_position = position
            self._monitor.snapshot_written(time.monotonic() - started)
