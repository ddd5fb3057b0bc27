"""Keeps HTTP requests from starving the stream, and one endpoint from starving another."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from worker.monitoring.monitor import Monitor

BUSY_SHARE = 0.25
"""The share of the time that requests may take while messages are flowing."""
_SHORTEST_REST = 0.005


class Throttle:
    """Does the work of one request at a time, and takes the endpoints in turn."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._queues: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._turn = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1, "http-work")
        self._resume_at = 0.0

    async def run[Result](
        self, endpoint: str, work: Callable[[], Result], is_small: bool
    ) -> Result:
        async with self._queues[endpoint], self._turn:
            if (rest := self._resume_at - time.monotonic()) > _SHORTEST_REST:
                await asyncio.sleep(rest)
            # Handing a few tweets to another thread would take longer than classifying them.
            if is_small and self._monitor.predicts_at_once:
                return self._timed(work)
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._thread, self._timed, work)

    def _timed[Result](self, work: Callable[[], Result]) -> Result:
        started, processor_time = time.monotonic(), time.thread_time()
        try:
            return work()
        finally:
            if self._monitor.busy:
                spent = time.thread_time() - processor_time
                self._resume_at = max(self._resume_at, started) + spent / BUSY_SHARE
