"""A worker's life: connect, catch up, turn the loop, and after any Kafka failure do it again."""

import logging
import threading
import time
import uuid
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from model_store.errors import TallybirdError
from model_store.model import warm_up
from model_store.settings import Settings
from model_store.snapshots.store import Store
from worker.journal.replica import Replica
from worker.journal.topic import Journal
from worker.kafka.base import Consumer, KafkaFailureError, KafkaRefusedError
from worker.kafka.cluster import Cluster, Topic, UnreachableError
from worker.messages.decoder import Decoder
from worker.messages.encoder import Encoder
from worker.messages.fields import Fields
from worker.monitoring.monitor import Monitor
from worker.monitoring.server import serve
from worker.monitoring.trouble import Reason
from worker.options import Connection, Labelling, Serving, Topics
from worker.stream import heap, startup
from worker.stream.alarm_log import AlarmLog
from worker.stream.follower import Follower
from worker.stream.intake import Intake
from worker.stream.loop import Loop
from worker.stream.outlet import Outlet
from worker.stream.read_ahead import ReadAhead
from worker.stream.record_limits import RecordLimits
from worker.stream.snapshotter import Snapshotter
from worker.stream.watchdog import watching
from worker.verdicts.finder import Finder
from worker.verdicts.joiner import Joiner
from worker.verdicts.review_policy import ReviewPolicy

if TYPE_CHECKING:
    from worker.registry.schemas import Registry

_RETRY_SECONDS = 0.5
_LONGEST_RETRY_SECONDS = 30.0

log = logging.getLogger(__name__)


class _StoppedError(Exception):
    """Leaves a long catch-up between two batches, or a wait for the schema registry."""


@dataclass
class Worker:
    connection: Connection
    topics: Topics
    serving: Serving
    fields: Fields
    given: Mapping[str, Any]
    store: Store
    encoder: Encoder
    labelling: Labelling
    registry: Registry | None
    stopping: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self._replica: Replica | None = None
        self._loop: Loop | None = None
        self._cluster: Cluster | None = None
        self._retry_seconds = _RETRY_SECONDS
        self._review = ReviewPolicy.of(self.labelling, self.topics)
        written = [self.topics.output, self.topics.dead_letter_topic]
        self._limits = RecordLimits([*written, self._review.topic] if self._review else written)
        self._lock = threading.Lock()
        self._alarms = AlarmLog()
        self._monitor = Monitor(lambda: self._replica.model if self._replica else None, self._lock)
        self._snapshotter = Snapshotter(
            self.store, self.topics.group, self.serving.snapshot_every, self._monitor
        )
        # Kept when the producer is replaced, so that the new one aborts what the old left open.
        self._transactional_id = f"{self.topics.group}-{uuid.uuid4()}"
        if self.registry:
            self.registry.before_request = self._asking_registry

    def run(self) -> None:
        """Return once `stopping` is set. Once it has served, no Kafka failure ends it."""
        Settings.from_preset(**self.given)
        heap.share_between_threads()
        with serve(self.serving.http, self._monitor, self.fields, self.topics) as url:
            log.info("Status and metrics at %s", url)
            try:
                with suppress(_StoppedError):
                    self.encoder.prepare(self.fields.keep)
                    self._run_through_failures()
            except TallybirdError:
                # If the journal is what went wrong, this may be the only copy of the model.
                self._save()
                raise
            self._save()

    def _run_through_failures(self) -> None:
        while not self.stopping.is_set():
            with ExitStack() as clients:
                try:
                    self._loop = self._connect(clients)
                    self._monitor.ready = True
                    while not self.stopping.is_set():
                        if self._loop.turn():
                            self._recovered()
                        self._progress(0)
                except KafkaFailureError as error:
                    self._failed(error)
            self._progress(0)
            self.stopping.wait(self._retry_seconds)

    def _failed(self, error: KafkaFailureError) -> None:
        """A wrong address, login or permission ends a start. Everything else is waited out."""
        is_refusal = isinstance(error, KafkaRefusedError)
        if not self._cluster or (is_refusal and not self._loop):
            raise error
        if is_refusal:
            reason = Reason.KAFKA_REFUSED
        elif isinstance(error, UnreachableError) or not self._cluster.answers():
            reason = Reason.KAFKA_UNREACHABLE
        else:
            reason = Reason.KAFKA_FAILING
        level = logging.ERROR if is_refusal else logging.WARNING
        log.log(level, "Kafka failed, so the clients are being replaced: %s", error)
        self._monitor.ready = False
        self._monitor.kafka_failed()
        self._monitor.troubled(reason, str(error))
        # Each new try rebalances the group, and appends the batch's examples again.
        doubled = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)
        self._retry_seconds = doubled if is_refusal else _RETRY_SECONDS

    def _asking_registry(self, failure: str | None) -> None:
        """Keep the batch and the worker's place in the group, however long that takes."""
        if failure:
            self._monitor.troubled(Reason.REGISTRY_UNAVAILABLE, failure)
            if self.stopping.is_set():
                raise _StoppedError
        if self._loop:
            self._loop.intake.keep_alive()
        self._progress(0)

    def _recovered(self) -> None:
        self._retry_seconds = _RETRY_SECONDS
        if trouble := self._monitor.recovered():
            log.info("Working again after %.0f s", time.time() - trouble.since)

    def _save(self) -> None:
        self._monitor.ready = False
        if self._replica:
            self._snapshotter.save_now(self._replica)
            log.info("Stopped at version %d", self._replica.model.version)

    def _connect(self, clients: ExitStack) -> Loop:
        topics = self.topics
        cluster = self._cluster = clients.enter_context(Cluster(self.connection, topics.group))
        clients.enter_context(watching(cluster, self._monitor))
        log.info("Connected to %s with %s", cluster.address, cluster.client)
        inputs = startup.ensure_topics(cluster, topics)
        if self._review:
            cluster.ensure_topic(self._review.topic, topics.partitions)
        journal = clients.enter_context(Journal(cluster, topics.journal_topic, create=True))
        self._limits.refresh(cluster)
        producer = clients.enter_context(
            closing(cluster.producer(self._limits.max_bytes, self._transactional_id))
        )

        if self._replica and not journal.led_to(self._replica.cursor):
            raise TallybirdError(
                f"the journal {journal.name} was lost or replaced while this worker ran; put a "
                "snapshot back with `tallybird restore`, then start the worker again"
            )
        replica = self._replica or self._start(cluster, journal, inputs)
        follower = clients.enter_context(closing(Follower(journal, replica, self._progress)))
        follower.catch_up(journal.end(), {}, keep_alive=lambda: None)
        had = [Settings.from_preset(**settings) for settings in replica.cursor.settings]
        startup.require_settings_among(had, self.given, journal)
        startup.require_marks_below_ends(replica.cursor, cluster, inputs)

        consumer = clients.enter_context(closing(cluster.consumer(in_group=True)))
        if self.serving.start == "latest" and not self._loop:
            _start_at_ends(cluster, consumer, inputs)
        consumer.subscribe(list(inputs))
        topic_ids = {name: topic.id for name, topic in inputs.items()}
        topic_ids[journal.name] = journal.topic_id
        self._alarms.tell(replica.model)
        log.info("Serving version %d", replica.model.version)
        if self._review:
            self._review.warn_of_unknown_classes(replica.model.classes)
        decoder = partial(Decoder, self.fields, lambda label: replica.model.settings.admits(label))
        finders_decoder = decoder(schemas=self.registry and self.registry.for_another_thread())
        window = self.labelling.verdict_window
        finder = Finder(self.connection, topics, finders_decoder, self.store.folder, window)
        joiner = clients.enter_context(closing(Joiner(finder, topic_ids)))
        expired = self._monitor.input_expired
        intake = Intake(cluster, consumer, topic_ids, journal.partition, expired, joiner.resume)
        return Loop(
            clients.enter_context(closing(ReadAhead(intake, consumer.may_rebalance))),
            decoder(schemas=self.registry),
            joiner,
            follower,
            Outlet(producer, self.encoder, topics, self._limits, self._review),
            self._monitor,
        )

    def _start(self, cluster: Cluster, journal: Journal, inputs: Mapping[str, Topic]) -> Replica:
        stored = self.store.load()
        replica = startup.first_replica(journal, stored, self.given, cluster, inputs)
        self._snapshotter.hold_store(replica)
        if stored and stored.model is replica.model:
            self._snapshotter.saved_position = replica.cursor.position
        # Before joining the group, where a long pause would cost the worker its place.
        warm_up(replica.model.settings)
        heap.shorten_collections()
        replica.lock = self._lock
        self._replica = replica
        return replica

    def _progress(self, journal_lag: int) -> None:
        self._monitor.turned()
        self._monitor.lag(self._loop.intake.lag if self._loop else 0, journal_lag)
        if self._loop:
            self._monitor.waiting(self._loop.joiner.waiting)
        if self._replica:
            self._snapshotter.save_if_due(self._replica)
            if self._loop:
                self._alarms.tell(self._replica.model)
        if journal_lag and not self._monitor.ready:
            self._recovered()  # A long catch-up is work too.
        if journal_lag and self.stopping.is_set():
            raise _StoppedError


def _start_at_ends(cluster: Cluster, consumer: Consumer, inputs: Mapping[str, Topic]) -> None:
    """Commit a new group's start, or each restart before its first batch would skip more."""
    partitions = [partition for topic in inputs.values() for partition in topic.partitions]
    if not consumer.committed(partitions) and cluster.set_group_offsets(cluster.ends(partitions)):
        log.info("The group is new, so it starts after the messages that are there")
