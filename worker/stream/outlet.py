"""Step 5: predictions, dead letters and input offsets, in one transaction."""

import time
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from worker.clients.base import Headers, Outgoing, Writer
from worker.messages.decoder import Failure
from worker.messages.rows import Rows
from worker.stream.batch import Batch, pick

# Room for a record's framing and a dead letter's own headers.
_MARGIN_BYTES = 2_000
_HEADER_FRAMING_BYTES = 10
_ERROR_CHARACTERS = 400
# By default a broker refuses a timestamp more than an hour ahead of its clock.
_FURTHEST_AHEAD_MS = 30 * 60 * 1000

T = TypeVar("T")


class Committed(NamedTuple):
    predictions: int
    dead_letters: int


class Outlet:
    def __init__(self, writer: Writer, output: str, dead_letters: str, max_bytes: int) -> None:
        self._writer = writer
        self._output = output
        self._dead_letters = dead_letters
        self._room = max_bytes - _MARGIN_BYTES

    def commit(
        self, batch: Batch, tweets: Rows, values: Sequence[bytes], failures: Sequence[Failure]
    ) -> Committed:
        """`values` are the tweets' encoded predictions."""
        keys = [
            identity.encode() if key is None and identity is not None else key
            for key, identity in zip(pick(batch.keys, tweets), tweets.ids, strict=True)
        ]
        headers = pick(batch.headers, tweets) if any(batch.headers) else None
        if too_large := self._too_large(keys, values, headers):
            cause = f"with its key and headers the prediction exceeds {self._room} bytes"
            oversized = [Failure(tweets.positions[row], "too_large", cause) for row in too_large]
            failures = [*failures, *oversized]
            keys, values = _without(keys, too_large), _without(values, too_large)
            headers = headers and _without(headers, too_large)
        outputs = [Outgoing(self._output, keys, values, headers)]
        if failures:
            outputs.append(self._letters(batch, sorted(failures, key=lambda each: each.position)))
        self._writer.commit(outputs, batch.next_offsets(), batch.membership)
        return Committed(len(values), len(failures))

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
        return Outgoing(self._dead_letters, keys, values, headers, times)


def _size(key: bytes | None, value: bytes, headers: Headers | None) -> int:
    size = len(key or b"") + len(value)
    for name, content in headers or ():
        size += len(name.encode()) + len(content or b"") + _HEADER_FRAMING_BYTES
    return size


def _without(column: Sequence[T], rows: set[int]) -> list[T]:
    return [each for row, each in enumerate(column) if row not in rows]
