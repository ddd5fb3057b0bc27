"""Step 5: predictions, reviews, dead letters and input offsets, in one transaction."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from operator import attrgetter, itemgetter

from model_store.data import Predictions, pick
from worker.kafka.base import Headers, KafkaRefusedError, Outgoing, Producer
from worker.messages.deserialise import SCHEMA_HEADERS
from worker.messages.encoder import Encoder
from worker.messages.refusals import Code, Failure
from worker.messages.rows import Rows
from worker.options import Topics
from worker.stream.batch import Batch
from worker.stream.record_limits import RecordLimits
from worker.verdicts.joiner import Settled
from worker.verdicts.review_policy import ReviewPolicy

# Room for a record's framing and a dead letter's own headers.
_MARGIN_BYTES = 2_000
_HEADER_FRAMING_BYTES = 10
_ERROR_CHARACTERS = 400

log = logging.getLogger(__name__)


@dataclass
class Committed:
    failures: list[Failure]
    predictions: list[tuple[Predictions, Sequence[str | None] | None]] = field(default_factory=list)
    """Each piece's, with its groups."""
    reviews: Counter[str] = field(default_factory=Counter)

    @property
    def classified(self) -> int:
        return sum(len(predictions) for predictions, _ in self.predictions)


class Outlet:
    def __init__(
        self,
        producer: Producer,
        encoder: Encoder,
        topics: Topics,
        limits: RecordLimits,
        review: ReviewPolicy | None = None,
    ) -> None:
        self._producer = producer
        self._encoder = encoder
        self._topics = topics
        self._limits = limits
        self._review = review
        self._room = limits.max_bytes - _MARGIN_BYTES

    def commit(
        self,
        batch: Batch,
        classified: Iterable[tuple[Rows, Predictions]],
        failures: Sequence[Failure],
        settled: Settled,
    ) -> Committed:
        result = Committed(list(failures))

        def outputs() -> Iterator[Outgoing]:
            for tweets, predictions in classified:
                yield from self._messages(batch, tweets, predictions, result)
            if result.failures:
                yield self._letters(batch, sorted(result.failures, key=attrgetter("position")))
            if settled.refused:
                verdicts, refusals = zip(*settled.refused, strict=True)
                causes = [refusal.at(at) for at, refusal in enumerate(refusals)]
                yield self._letters(Batch(verdicts, {}, {}, None), causes)

        offsets = {partition: commit.offset for partition, commit in settled.commits.items()}
        metadata = {partition: commit.metadata for partition, commit in settled.commits.items()}
        try:
            self._producer.commit(outputs(), offsets, batch.group_metadata, metadata)
        except KafkaRefusedError as refusal:
            self._limits.refused(refusal)
            raise
        return result

    def _messages(
        self, batch: Batch, tweets: Rows, predictions: Predictions, result: Committed
    ) -> Iterator[Outgoing]:
        """Adds the predictions to `result`; those too large for the topic, to its failures."""
        topic, sources = self._topics.output, pick(batch.sources, tweets.positions)
        reasons = self._review.reasons(predictions) if self._review else []
        values = self._encoder.encode(tweets, predictions, sources, reasons)
        keys = _filled(pick(batch.keys, tweets.positions), tweets.ids)
        if topic in self._limits.needs_key:
            keys = _filled(keys, sources)
        headers = (
            _without_schema(pick(batch.headers, tweets.positions)) if batch.has_headers else None
        )
        if too_large := self._too_large(keys, values, headers):
            cause = f"with its key and headers the prediction exceeds {self._room} bytes"
            result.failures += [
                Failure(tweets.positions[row], Code.TOO_LARGE, cause) for row in too_large
            ]
            keys, values = _without(keys, too_large), _without(values, too_large)
            headers = headers and _without(headers, too_large)
            predictions = _rows_of(predictions, _without(range(len(tweets)), too_large))
            tweets, reasons = tweets.without(too_large), _without(reasons, too_large)
        result.predictions.append((predictions, tweets.groups))
        yield Outgoing(topic, keys, values, headers)
        if self._review and any(reasons):
            chosen = _rows_of(predictions, list(compress(range(len(tweets)), reasons)))
            asked, why = tweets.select(reasons), list(filter(None, reasons))
            yield self._reviews(self._review.topic, batch, asked, chosen, why, result)

    def _reviews(
        self,
        topic: str,
        batch: Batch,
        tweets: Rows,
        predictions: Predictions,
        reasons: list[str],
        result: Committed,
    ) -> Outgoing:
        """Keyed by id, which spreads them over the people however the tweets were keyed."""
        sources = pick(batch.sources, tweets.positions)
        values = self._encoder.encode(tweets, predictions, sources, reasons, with_text=True)
        keys = _filled(_filled([None] * len(values), tweets.ids), sources)
        too_large = self._too_large(keys, values, None)
        for row in too_large:
            log.warning("With its text, %s is too large for the topic %s", sources[row], topic)
        result.reviews.update(_without(reasons, too_large))
        return Outgoing(topic, _without(keys, too_large), _without(values, too_large))

    def _too_large(
        self,
        keys: Sequence[bytes | None],
        values: Sequence[bytes],
        headers: Sequence[Headers | None] | None,
    ) -> set[int]:
        longest_key = max(map(len, filter(None, keys)), default=0)
        if headers is None and longest_key + max(map(len, values), default=0) <= self._room:
            return set()
        sizes = map(record_size, keys, values, headers or [None] * len(values), strict=True)
        return {row for row, size in enumerate(sizes) if size > self._room}

    def _letters(self, batch: Batch, failures: Sequence[Failure]) -> Outgoing:
        """Stamped now: under its own time an old message would be refused, or expire at once."""
        topic, keys, values, headers = self._topics.dead_letter_topic, [], [], []
        for failure in failures:
            at = failure.position
            key, value, original = batch.keys[at], batch.values[at] or b"", batch.headers[at] or []
            source = batch.sources[at].encode()
            if key is None and topic in self._limits.needs_key:
                key = source
            added: Headers = [
                ("tallybird.error", failure.code.encode()),
                ("tallybird.error.message", failure.message[:_ERROR_CHARACTERS].encode()),
                ("tallybird.source", source),
                ("tallybird.timestamp", b"%d" % batch.times[at]),
            ]
            if record_size(key, value, original + added) > self._room:
                added.append(("tallybird.truncated", str(len(value)).encode()))
                if record_size(key, b"", original) > self._room // 2:
                    key, original = key and key[: self._room // 2], []
                value = value[: max(0, self._room - record_size(key, b"", original + added))]
            keys.append(key)
            values.append(value)
            headers.append(original + added)
        return Outgoing(topic, keys, values, headers)


def _rows_of(predictions: Predictions, rows: list[int]) -> Predictions:
    return replace(
        predictions, probabilities=predictions.probabilities[rows], best=predictions.best[rows]
    )


def _filled(keys: list[bytes | None], spares: Sequence[str | None]) -> list[bytes | None]:
    if None not in keys:
        return keys
    return [
        spare.encode() if key is None and spare is not None else key
        for key, spare in zip(keys, spares, strict=True)
    ]


def _without_schema(headers: list[Headers | None]) -> list[Headers | None]:
    names = set(map(itemgetter(0), chain.from_iterable(filter(None, headers))))
    if stale := {name for name in names if name.startswith(SCHEMA_HEADERS)}:
        return [pairs and [pair for pair in pairs if pair[0] not in stale] for pairs in headers]
    return headers


def record_size(key: bytes | None, value: bytes, headers: Headers | None) -> int:
    size = len(key or b"") + len(value)
    for name, content in headers or ():
        size += len(name.encode()) + len(content or b"") + _HEADER_FRAMING_BYTES
    return size


def _without[T](column: Sequence[T], rows: set[int]) -> list[T]:
    return [each for row, each in enumerate(column) if row not in rows]
