"""Snapshots on a timer, written beside the loop."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

from model_store.snapshots.format import Capture
from model_store.snapshots.store import Store
from worker.journal import stores
from worker.journal.replica import Replica
from worker.monitoring.monitor import Monitor

log = logging.getLogger(__name__)


class Snapshotter:
    """The store is only a cache of the journal, so a failed write is reported and tried again."""

    def __init__(self, store: Store, group: str, every_seconds: float, monitor: Monitor) -> None:
        self.saved_position: int | None = None
        self._store = store
        self._group = group
        self._holding = ExitStack()
        self._erasures_purged = 0
        self._purge_due = 0.0
        self._every_seconds = every_seconds
        self._monitor = monitor
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="snapshot")
        self._writing: Future[None] | None = None
        self._due = time.monotonic() + every_seconds

    def hold_store(self, replica: Replica) -> None:
        """Until the process ends."""
        self._holding.enter_context(stores.held(self._store.folder, replica.cursor.journal))

    def save_if_due(self, replica: Replica) -> None:
        if self._writing is None or self._writing.done():
            if time.monotonic() >= self._purge_due:
                self._purge(replica)
            if time.monotonic() >= self._due:
                self._start(replica)

    def save_now(self, replica: Replica) -> None:
        self._finish()
        self._purge(replica)
        self._start(replica)
        self._finish()

    def _purge(self, replica: Replica) -> None:
        """Earlier snapshots spell the words of what has been erased since."""
        if replica.lineage.erasures == self._erasures_purged:
            return
        try:
            deleted = stores.purge(self._store.folder, replica.origin)
        except OSError as error:
            log.error("Cannot delete the snapshots that hold erased examples (%s)", error)
            self._monitor.snapshot_failed()
            self._purge_due = time.monotonic() + self._every_seconds
            return
        self._erasures_purged = replica.lineage.erasures
        if deleted:
            log.info("Deleted %d snapshots that held erased examples", deleted)
        self._due = 0.0

    def _start(self, replica: Replica) -> None:
        self._finish()
        position, is_ours = replica.cursor.position, replica.cursor.group in (None, self._group)
        if is_ours and replica.model.version and position != self.saved_position:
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
