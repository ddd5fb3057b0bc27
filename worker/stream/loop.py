"""One turn of the loop. The numbers are those of docs/guarantees.md."""

import time
from dataclasses import dataclass

from worker.messages.decoder import Decoder
from worker.messages.encoder import Encoder
from worker.monitoring.monitor import Monitor
from worker.stream.batch import pick
from worker.stream.follower import Follower
from worker.stream.intake import Intake
from worker.stream.outlet import Outlet


@dataclass
class Loop:
    intake: Intake
    decoder: Decoder
    follower: Follower
    encoder: Encoder
    outlet: Outlet
    monitor: Monitor

    def turn(self) -> None:
        """Raises `KafkaFailureError`, after which this loop and its clients are spent."""
        # 1. Poll and decode.
        batch = self.intake.poll()
        started = time.monotonic()
        decoded = self.decoder.decode(batch.values)
        examples, tweets = decoded.rows.split()

        # 2. Append the examples, outside any transaction: an open one would stall every fold.
        appended = self.follower.append(batch.labelled(examples)) if examples else {}

        # 3. Fold the journal through them, and through all it held when the batch was polled.
        self.follower.catch_up(self.intake.journal_end, appended, self.intake.keep_alive)
        if not batch or not self.intake.still_owns(batch):
            return

        # 4. Classify.
        predictions = self.follower.predict(tweets.texts)
        values = self.encoder.encode(tweets, predictions, pick(batch.sources, tweets))

        # 5. Commit predictions, dead letters and offsets together.
        committed = self.outlet.commit(batch, tweets, values, decoded.failures)

        self.monitor.predicted(predictions, tweets.groups)
        self.monitor.batch(
            labelled=len(examples),
            classified=committed.predictions,
            skipped=decoded.skipped,
            dead_letters=committed.dead_letters,
            seconds=time.monotonic() - started,
            input_times_ms=batch.times,
        )
