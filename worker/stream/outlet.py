"""Step 5: predictions, dead letters and input offsets, in one transaction."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TypeVar

from model_store.data import Predictions
from worker.kafka.base import Headers, Outgoing, Producer
from worker.messages.encoder import Encoder
from worker.messages.refusals import Code, Failure
from worker.messages.rows import Rows
from worker.options import Topics
from worker.stream.batch import Batch, pick

# Room for a record's framing and a dead letter's own headers.
_MARGIN_BYTES = 2_000
_HEADER_FRAMING_BYTES = 10
_ERROR_CHARACTERS = 400
# By default a broker refuses a timestamp more than an hour ahead of its clock.
_FURTHEST_AHEAD_MS = 30 * 60 * 1000

T = TypeVar("T")


@dataclass
class Committed:
    failures: list[Failure]
    predictions: list[tuple[Predictions, Sequence[str | None] | None]] = field(default_factory=list)
    """Each piece's, with its groups."""
    classified: int = 0


class Outlet:
    def __init__(
        self, producer: Producer, encoder: Encoder, topics: Topics, max_bytes: int
    ) -> None:
        self._producer = producer
        self._encoder = encoder
        self._topics = topics
        self._room = max_bytes - _MARGIN_BYTES

    def commit(
        self,
        batch: Batch,
        classified: Iterable[tuple[Rows, Predictions]],
        failures: Sequence[Failure],
    ) -> Committed:
        result = Committed(list(failures))

        def outputs() -> Iterator[Outgoing]:
            for tweets, predictions in classified:
                messages = self._messages(batch, tweets, predictions, result.failures)
                result.predictions.append((predictions, tweets.groups))
                result.classified += len(messages.values)
                yield messages
            if result.failures:
                yield self._letters(batch, sorted(result.failures, key=attrgetter("position")))

        self._producer.commit(outputs(), batch.next_offsets, batch.group_metadata)
        return result

    def _messages(
        self, batch: Batch, tweets: Rows, predictions: Predictions, failures: list[Failure]
    ) -> Outgoing:
        """Predictions too large for the topic are added to `failures` instead."""
        values = self._encoder.encode(tweets, predictions, pick(batch.sources, tweets))
        keys = pick(batch.keys, tweets)
        if None in keys:
            keys = [
                identity.encode() if key is None and identity is not None else key
                for key, identity in zip(keys, tweets.ids, strict=True)
            ]
        headers = pick(batch.headers, tweets) if batch.has_headers else None
        if too_large := self._too_large(keys, values, headers):
            cause = f"with its key and headers the prediction exceeds {self._room} bytes"
            failures += [Failure(tweets.positions[row], Code.TOO_LARGE, cause) for row in too_large]
            keys, values = _without(keys, too_large), _without(values, too_large)
            headers = headers and _without(headers, too_large)
        return Outgoing(self._topics.output, keys, values, headers)

    def _too_large(
        self,
        keys: Sequence[bytes | None],
        values: Sequence[bytes],
        headers: Sequence[Headers | None] | None,
    ) -> set[int]:
        longest_key = max(map(len, filter(None, keys)), default=0)
        if headers is None and longest_key + max(map(len, values), default=0) <= self._room:
            return set()
        sizes = map(_size, keys, values, headers or [None] * len(values))
        return {row for row, size in enumerate(sizes) if size > self._room}

    def _letters(self, batch: Batch, failures: Sequence[Failure]) -> Outgoing:
        keys, values, headers, times = [], [], [], []
        latest = int(time.time() * 1000) + _FURTHEST_AHEAD_MS
        for failure in failures:
            at = failure.position
            key, value, original = batch.keys[at], batch.values[at] or b"", batch.headers[at] or []
            added: Headers = [
                ("tallybird.error", failure.code.encode()),
                ("tallybird.error.message", failure.message[:_ERROR_CHARACTERS].encode()),
                ("tallybird.source", batch.sources[at].encode()),
            ]
            if _size(key, value, original + added) > self._room:
                added.append(("tallybird.truncated", str(len(value)).encode()))
                if _size(key, b"", original) > self._room // 2:
                    key, original = key and key[: self._room // 2], []
                value = value[: max(0, self._room - _size(key, b"", original + added))]
            keys.append(key)
            values.append(value)
            headers.append(original + added)
            times.append(min(max(0, int(batch.times[at])), latest))
        return Outgoing(self._topics.dead_letter_topic, keys, values, headers, times)


def _size(key: bytes | None, value: bytes, headers: Headers | None) -> int:
    size = len(key or b"") + len(value)
    for name, content in headers or ():
        size += len(name.encode()) + len(content or b"") + _HEADER_FRAMING_BYTES
    return size


def _without(column: Sequence[T], rows: set[int]) -> list[T]:
    return [each for row, each in enumerate(column) if row not in rows]
