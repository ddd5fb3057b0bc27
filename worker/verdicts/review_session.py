"""Connects the review screen to Kafka, and keeps it connected."""

import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cache

from model_store.errors import TallybirdError
from worker.journal.replica import Replica
from worker.journal.topic import Journal
from worker.kafka.base import KafkaFailureError
from worker.kafka.cluster import Cluster
from worker.messages.decoder import Decoder
from worker.messages.deserialise import Schemas
from worker.messages.fields import Fields
from worker.options import Connection, Topics
from worker.verdicts.review_queue import ReviewQueue
from worker.verdicts.review_screen import ReviewScreen, single_keys

# A commit fails when another person joins at that moment; failures in a row are no such luck.
_ATTEMPTS = 3


def review_in_terminal(
    connection: Connection,
    topics: Topics,
    topic: str,
    destination: str | None,
    fields: Fields,
    classes: Sequence[str],
    schemas: Schemas | None,
) -> int:
    """Return the number of labels sent."""
    if not sys.stdin.isatty():
        raise TallybirdError("review reads keys from a terminal; for a file, use `send --verdicts`")
    with Cluster(connection, topics.review_group) as cluster, single_keys():
        if not cluster.topics([topic]):
            raise TallybirdError(
                f"there is no review topic {topic}; start a worker with --review-below or "
                "--audit-rate, or check --group"
            )
        if destination and not cluster.topics([destination]):
            raise TallybirdError(f"there is no topic {destination}; name an input of the workers")

        def first_classes() -> Sequence[str]:
            # A reviewer need not be allowed to read the journal, and can type the labels.
            with (
                suppress(TallybirdError),
                Journal(cluster, topics.journal_topic, create=False) as journal,
            ):
                return Replica.at_beginning(journal).model.settings.classes
            return ()

        screen, sent, failures = ReviewScreen(classes, cache(first_classes)), 0, 0
        while True:
            with closing(
                ReviewQueue(cluster, topic, destination, fields, Decoder(fields, schemas=schemas))
            ) as queue:
                try:
                    screen.run(queue)
                except KafkaFailureError as error:
                    failures = 1 if queue.sent else failures + 1
                    if failures == _ATTEMPTS:
                        raise
                    screen.say(f"Kafka failed ({error}). What was not sent will be shown again.")
                    sent += queue.sent
                else:
                    return sent + queue.sent
