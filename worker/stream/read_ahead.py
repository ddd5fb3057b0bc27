"""On a backlog, step 1 of the next turn runs beside the other steps of this one."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Event

from worker.stream.batch import Batch
from worker.stream.intake import Intake

# With less to read, a batch that was polled early would only wait, and its tweets with it.
_BACKLOG_MESSAGES = 1000


class ReadAhead:
    """Only one thread uses the intake at a time.

    A poll lets the group rebalance, which would fence the batch in hand. So `may_rebalance` stays
    clear until that batch is done with. A client that has no such event is not read ahead.
    """

    def __init__(self, intake: Intake, may_rebalance: Event | None) -> None:
        self._intake = intake
        self._may_rebalance = may_rebalance
        self._thread = ThreadPoolExecutor(1, "read-ahead")
        self._next: Future[Batch] | None = None
        self.still_owns, self.pace = intake.still_owns, intake.pace
        self.lag = 0
        """The messages that follow the last batch."""

    @property
    def is_idle(self) -> bool:
        """Whether the worker is in its group, with nothing left to read."""
        return not self.lag and self._intake.has_joined

    def poll(self) -> Batch:
        self._finish()
        batch = self._next.result() if self._next else self._intake.poll()
        self._next, self.lag = None, self._intake.lag
        if self._may_rebalance and self.lag >= _BACKLOG_MESSAGES:
            self._may_rebalance.clear()
            self._next = self._thread.submit(self._intake.poll)
        return batch

    def keep_alive(self) -> None:
        """Stay in the group while the worker is busy. The batches in hand may be lost meanwhile."""
        self._finish()
        if self._next:
            self._next.result()  # After a failure the client must not be used again.
        self._intake.keep_alive()

    def close(self) -> None:
        self._finish()
        self._thread.shutdown()

    def _finish(self) -> None:
        if self._next and self._may_rebalance:
            self._may_rebalance.set()
            wait([self._next])
