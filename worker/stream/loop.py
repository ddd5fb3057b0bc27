"""One turn of the loop. The numbers are those of docs/guarantees.md."""

import time
from contextlib import closing
from dataclasses import dataclass

from worker.messages.decoder import Decoder
from worker.monitoring.monitor import Monitor
from worker.stream import heap
from worker.stream.follower import Follower
from worker.stream.intake import Intake
from worker.stream.outlet import Outlet


@dataclass
class Loop:
    intake: Intake
    decoder: Decoder
    follower: Follower
    outlet: Outlet
    monitor: Monitor

    def turn(self) -> bool:
        """Whether a batch was committed, or there was nothing to do.

        Raises `KafkaFailureError`, after which this loop and its clients are spent.
        """
        # 1. Poll and decode.
        batch = self.intake.poll()
        started = time.monotonic()
        decoded = self.decoder.decode(batch.values, batch.headers if batch.has_headers else ())
        examples, tweets = decoded.rows.split()

        # 2. Append the examples, outside any transaction: an open one would stall every fold.
        appended = self.follower.append(batch.labelled(examples)) if examples else {}

        # 3. Fold the journal through them, and through all it held when the batch was polled.
        self.follower.catch_up(self.intake.journal_end, appended, self.intake.keep_alive)
        if not batch:
            heap.return_free_memory()
            return self.intake.is_idle
        if not self.intake.still_owns(batch):
            return False

        # 4. Classify.
        with closing(self.follower.classify(tweets)) as classified:
            # 5. Commit predictions, dead letters and offsets together.
            committed = self.outlet.commit(batch, classified, decoded.failures)

        seconds = time.monotonic() - started
        self.intake.pace(batch, seconds)
        for predictions, groups in committed.predictions:
            self.monitor.predicted(predictions, groups)
        self.monitor.batch(
            labelled=len(examples),
            classified=committed.classified,
            skipped=decoded.skipped,
            dead_letters=len(committed.failures),
            seconds=seconds,
            input_times_ms=batch.times,
        )
        return True
