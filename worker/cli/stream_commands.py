"""The commands that run on Kafka."""

import signal
import threading
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from click import FloatRange, IntRange

from model_store.errors import TallybirdError
from worker.cli.command import command
from worker.cli.parameters import PATH, option
from worker.cli.shared_options import GivenSettings, Output, Storage, files_argument
from worker.messages.fields import Fields, FileFields, VerdictFields
from worker.options import Connection, Labelling, Serving, Topics
from worker.registry.access import RegistryAccess
from worker.terminal import note, printable


def _stop_on_signals() -> threading.Event:
    stopping = threading.Event()

    def stop(number: int, _: object) -> None:
        # A second signal ends the process at once, which loses nothing either.
        signal.signal(number, signal.SIG_DFL)
        # Not from here: the interrupted code may hold the event's lock.
        threading.Thread(target=stopping.set).start()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    return stopping


@command
def run(
    connection: Connection,
    topics: Topics,
    storage: Storage,
    serving: Serving,
    labelling: Labelling,
    fields: Fields,
    output: Output,
    access: RegistryAccess,
    given: GivenSettings,
) -> None:
    """Learn from labelled messages and classify the others.

    Start as many workers as you like with one --group. SIGTERM stops one cleanly.
    """
    stopping = _stop_on_signals()
    from model_store.snapshots.store import Store
    from worker.messages.encoder import Encoder
    from worker.stream.worker import Worker

    store, registry = Store(storage.store), access.open()
    written = [topics.output, labelling.topic(topics)][: 1 + labelling.wants_reviews]
    encoder = Encoder(output.format(registry, written, of_predictions=True))
    fields = fields.for_stream()
    Worker(
        connection, topics, serving, fields, given, store, encoder, labelling, registry, stopping
    ).run()


@command
@files_argument
@option("--topic", "The topic to publish to; created if it is missing.", default=Topics.input[0])
@option("--unlabelled", "Drop the labels, so that the rows are classified.", is_flag=True)
@option("--verdicts", "Send only ids and labels, for tweets that were sent before.", is_flag=True)
@option("--rate", "Messages a second. Default: no limit.", type=FloatRange(0, min_open=True))
def send(
    files: list[Path],
    connection: Connection,
    fields: FileFields,
    output: Output,
    access: RegistryAccess,
    topic: str,
    unlabelled: bool,
    verdicts: bool,
    rate: float | None,
) -> None:
    """Publish the rows of files as messages."""
    from worker.files.reader import read_rows
    from worker.files.sending import message_keys, tried_first
    from worker.kafka.cluster import Cluster
    from worker.messages.encoder import encode_messages
    from worker.messages.rows import Rows
    from worker.stream.sender import send_paced
    from worker.verdicts.verdict import verdict_key

    if verdicts and unlabelled:
        raise TallybirdError("a verdict is a label; leave out --verdicts or --unlabelled")
    if verdicts:
        fields = VerdictFields(**vars(fields))
    read = partial(read_rows, fields=fields, need_labels=verdicts, ignore_labels=unlabelled)
    format = output.format(access.open(), [topic], of_predictions=False)

    def keys(rows: Rows) -> Sequence[str | None]:
        return [each and verdict_key(each) for each in rows.ids] if verdicts else message_keys(rows)

    batches = (
        (keys(rows), encode_messages(rows, not unlabelled, format, fields))
        for rows in tried_first(files, read)
    )
    with Cluster(connection) as cluster:
        cluster.ensure_topic(topic, Topics.partitions)
        with closing(cluster.producer(cluster.max_bytes(topic))) as producer:
            sent = send_paced(producer, topic, batches, rate)
            note(f"Sent {sent:,} message{'s' * (sent != 1)} to {topic}.")


@command
def doctor(
    connection: Connection,
    topics: Topics,
    labelling: Labelling,
    fields: Fields,
    access: RegistryAccess,
) -> int:
    """Check that a worker can run on this cluster.

    Checks the connection, topics, journal, group and transactions, decodes a few messages, and
    prints what an administrator must create and grant. It changes nothing.
    """
    from worker.kafka.cluster import Cluster
    from worker.stream.doctor import administrator_commands, examine, reviewer_commands

    with Cluster(connection, topics.group) as cluster:
        is_fine = True
        for finding in examine(cluster, topics, labelling, fields, access.open()):
            is_fine &= finding.is_fine
            verdict = "ok  " if finding.is_fine else "FAIL"
            print(printable(f"{verdict}  {finding.subject}: {finding.detail}"), flush=True)
        print("\nWhere a worker may not create topics, an administrator runs:\n")
        print(*administrator_commands(cluster, topics, labelling), sep="\n")
        if labelling.wants_reviews:
            print("\nAnd for each person who runs `tallybird review`:\n")
            print(*reviewer_commands(cluster, topics, labelling), sep="\n")
    return 0 if is_fine else 1


@command
@option("--port", "The port to listen on, at 127.0.0.1.", type=IntRange(1, 65535), default=9092)
@option("--dir", "The folder for Kafka's data and log.", type=PATH, default="kafka-data")
def broker(port: int, dir: Path) -> None:
    """Run a local Apache Kafka, with no Docker.

    The first run downloads Kafka from Maven Central. It stays in the foreground until Ctrl-C.
    """
    from worker.local.broker import Broker
    from worker.local.java import KAFKA_VERSION

    stopping = _stop_on_signals()
    signal.signal(signal.SIGHUP, signal.getsignal(signal.SIGTERM))
    with Broker(dir, port) as kafka:
        note(f"Apache Kafka {KAFKA_VERSION} is ready at {kafka.address}; data in {dir}.")
        while not stopping.wait(0.5):
            if not kafka.running:
                raise TallybirdError(f"Kafka stopped by itself; its log is {kafka.log_file}")
