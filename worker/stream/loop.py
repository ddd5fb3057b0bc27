"""One turn of the loop. The numbers are those of docs/guarantees.md."""

import time
from contextlib import closing
from dataclasses import dataclass

from worker.messages.decoder import Decoder
from worker.monitoring.monitor import Monitor
from worker.stream import heap
from worker.stream.batch import Batch
from worker.stream.follower import Follower
from worker.stream.outlet import Committed, Outlet
from worker.stream.read_ahead import ReadAhead
from worker.verdicts.joiner import Joiner


@dataclass
class Loop:
    intake: ReadAhead
    decoder: Decoder
    joiner: Joiner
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
        headers = batch.headers if batch.has_headers else ()
        decoded, verdicts = self.decoder.decode_with_verdicts(batch.values, headers)
        if not self.intake.still_owns(batch):  # Lost since it was polled.
            return False
        examples, tweets = decoded.rows.split()

        # 2. Append the examples, outside any transaction: an open one would stall every fold.
        #    Verdicts join a queue, and those whose tweets have been found since are examples too.
        labelled = batch.labelled(examples) if examples else None
        lag = self.intake.lag
        settled = self.joiner.advance(batch.polled, batch.next_offsets, verdicts, labelled, lag)
        keep_alive = self.intake.keep_alive
        appended = self.follower.append(settled.examples, keep_alive) if settled.examples else {}

        # 3. Fold the journal through them, and through all it held when the batch was polled.
        self.follower.catch_up(batch.journal_end, appended, keep_alive)
        if not settled.commits:
            heap.return_free_memory()
            return self.intake.is_idle

        # 4. Classify.
        with closing(self.follower.classify(tweets, keep_alive)) as classified:
            if not self.intake.still_owns(batch):
                return False
            # 5. Commit predictions, reviews, dead letters and offsets together.
            committed = self.outlet.commit(batch, classified, decoded.failures, settled)

        seconds = time.monotonic() - started
        if batch:
            self.intake.pace(batch, seconds)
        self.monitor.settled(settled.outcomes)
        self._report(batch, committed, len(examples), decoded.skipped, seconds)
        return True

    def _report(
        self, batch: Batch, committed: Committed, labelled: int, skipped: int, seconds: float
    ) -> None:
        for predictions, groups in committed.predictions:
            self.monitor.predicted(predictions, groups)
        self.monitor.sent_for_review(committed.reviews)
        self.monitor.batch(
            labelled=labelled,
            classified=committed.classified,
            skipped=skipped,
            dead_letters=len(committed.failures),
            seconds=seconds,
            input_times_ms=batch.times,
        )
