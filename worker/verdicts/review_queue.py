"""One person's share of the review topic, and the labels that they send back."""

import time
import uuid
from collections import deque
from contextlib import ExitStack, closing
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

import msgspec

from worker.kafka.base import ConsumerRecords, Outgoing, Partition
from worker.kafka.cluster import Cluster
from worker.messages.decoder import Decoder
from worker.messages.fields import Fields
from worker.messages.refusals import RefusalError
from worker.verdicts.verdict import verdict_key

HOLD_SECONDS = 3.0
"""How long a decision stays unsent, so that a slip which is undone leaves no trace."""
_FETCHED_AHEAD = 50
_MOST_TO_UNDO = 100


class Question(msgspec.Struct):
    """A message of the review topic."""

    text: str
    source: str
    review: Literal["unsure", "audit"]
    id: str | None = None
    label: str | None = None
    confidence: float | None = None
    probabilities: dict[str, float] = {}


class _Claim(Enum):
    OURS = auto()
    PASSED_ON = auto()
    """Its partition has gone to another person, who will see it too."""
    COMMITTED = auto()


@dataclass
class _Task:
    question: Question
    partition: Partition
    offset: int
    key: bytes | None
    value: bytes
    claim: _Claim = _Claim.OURS
    label: str | None = None
    """Of a decided task; None if it was skipped."""
    decided_at: float = 0


class ReviewQueue:
    """A label and the offset of its tweet are committed together, so no tweet is ever lost.

    A skipped tweet goes to the back of the topic. Raises `KafkaFailureError`, and is then spent.
    """

    def __init__(
        self,
        cluster: Cluster,
        topic: str,
        destination: str | None,
        fields: Fields,
        decoder: Decoder,
    ) -> None:
        self.sent = 0
        self._cluster, self._topic, self._destination = cluster, topic, destination
        self._fields, self._decoder = fields, decoder
        self._ahead: deque[_Task] = deque()
        self._held: deque[_Task] = deque()
        self._done: deque[_Task] = deque(maxlen=_MOST_TO_UNDO)
        self._rebalances, self._is_paused = 0, False
        with ExitStack() as clients:
            self._consumer = clients.enter_context(closing(cluster.consumer(in_group=True)))
            producer = cluster.producer(cluster.max_bytes(topic), f"{cluster.group}-{uuid.uuid4()}")
            self._producer = clients.enter_context(closing(producer))
            self._consumer.subscribe([topic])
            self.close = clients.pop_all().close

    @property
    def current(self) -> Question | None:
        return self._ahead[0].question if self._ahead else None

    def decide(self, label: str | None) -> None:
        """Label the current tweet, or skip it."""
        task = self._ahead.popleft()
        task.label, task.decided_at = label, time.monotonic()
        self._held.append(task)

    def undo(self) -> bool:
        """Bring the last tweet back. If its label has been sent, the next is a correction."""
        if not (decided := self._held or self._done):
            return False
        self._ahead.appendleft(decided.pop())
        return True

    def work(self) -> None:
        """Fetch, send what is due, and stay in the group. Call it several times a second."""
        self._poll()
        due = time.monotonic() - HOLD_SECONDS
        if self._consumer.assignment is not None:
            self._send([task for task in self._held if task.decided_at <= due])

    def finish(self) -> None:
        """Send every decision. A tweet whose label was taken back returns to the topic."""
        while self._ahead and self._ahead[0].claim is _Claim.COMMITTED:
            self.decide(None)
        while self._held:
            self._poll()
            if self._consumer.assignment is not None:
                self._send(list(self._held))

    def _poll(self) -> None:
        polled = self._consumer.poll(_FETCHED_AHEAD, 0.02)
        if (partitions := self._consumer.assignment) is None:
            return
        if self._rebalances != self._consumer.rebalances:
            self._start_over(partitions)
            return
        for records in polled:
            self._ahead += self._tasks(records)
        if (is_full := len(self._ahead) >= _FETCHED_AHEAD) != self._is_paused:
            self._is_paused = is_full
            for partition in partitions:
                (self._consumer.pause if is_full else self._consumer.resume)(partition)

    def _tasks(self, records: ConsumerRecords) -> list[_Task]:
        tasks = []
        for offset, key, value in zip(records.offsets, records.keys, records.values, strict=True):
            try:
                question = msgspec.convert(self._decoder.document(value or b""), Question)
            except RefusalError, RecursionError, msgspec.ValidationError:
                continue  # Another program's message.
            tasks.append(_Task(question, records.partition, offset, key, value or b""))
        return tasks

    def _start_over(self, partitions: list[Partition]) -> None:
        """The tweet on the screen stays, or the next key would label one that was never read."""
        self._rebalances, self._is_paused = self._consumer.rebalances, False
        self._group_metadata = self._consumer.group_metadata()
        starts = self._cluster.starts(partitions)
        committed = starts | self._consumer.committed(partitions)
        positions = {each: max(starts[each], committed[each]) for each in partitions}
        self._ahead = deque(
            task for at, task in enumerate(self._ahead) if not at or task.claim is _Claim.COMMITTED
        )
        for task in [*self._held, *self._ahead]:
            if task.claim is not _Claim.OURS:
                continue
            if task.partition in positions and task.offset >= positions[task.partition]:
                positions[task.partition] = task.offset + 1
            else:
                task.claim = _Claim.PASSED_ON
        for partition, position in positions.items():
            self._consumer.resume(partition)
            self._consumer.seek(partition, position)

    def _send(self, tasks: list[_Task]) -> None:
        if not tasks:
            return
        outputs = list(filter(None, map(self._outgoing, tasks)))
        offsets = {task.partition: task.offset + 1 for task in tasks if task.claim is _Claim.OURS}
        if outputs:
            self._producer.commit(outputs, offsets, self._group_metadata)
        for task in tasks:
            self._held.popleft()
            task.claim = _Claim.COMMITTED
            self.sent += task.label is not None
            if task.label and task.question.id:
                self._done.append(task)

    def _outgoing(self, task: _Task) -> Outgoing | None:
        question, fields = task.question, self._fields
        # With no id, two people's labels would count twice.
        if task.claim is _Claim.PASSED_ON and not (task.label and question.id):
            return None
        if task.label is None:
            return Outgoing(self._topic, [task.key], [task.value])
        # With the text, the label reaches the very tweet that was shown, and outlasts the window.
        answer = {
            fields.id_field or "id": question.id,
            fields.text_field or "text": question.text,
            fields.label_field or "label": task.label,
        }
        return Outgoing(
            self._destination or question.source.partition("/")[0],
            [verdict_key(question.id or question.source).encode()],
            [msgspec.json.encode(answer | {"review": question.review})],
        )
