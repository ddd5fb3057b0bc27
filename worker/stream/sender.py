"""Publishing rows as messages, for `send`."""

import time
from collections.abc import Iterable, Iterator, Sequence
from threading import Event

from model_store.errors import TallybirdError
from worker.kafka.base import Outgoing, Producer

Batches = Iterable[tuple[Sequence[str | None], Sequence[bytes]]]

_SLICES_A_SECOND = 50


def send_paced(
    producer: Producer,
    topic: str,
    batches: Batches,
    rate: float | None,
    stopping: Event | None = None,
) -> int:
    """Send batches of ids and values, keyed by id, at most `rate` a second; return the count."""
    sent, due, stopping = 0, 0.0, stopping or Event()
    try:
        for messages in _slices(topic, batches, rate):
            if stopping.wait(max(0, due - time.monotonic())):
                break
            producer.send(messages)
            sent += len(messages.values)
            if rate:
                # A stall earns no more than a second's burst.
                now = time.monotonic()
                due = max(due or now, now - 1) + len(messages.values) / rate
    except TallybirdError as error:
        if sent:
            raise TallybirdError(f"stopped after sending {sent:,} messages: {error}") from error
        raise
    return sent


def _slices(topic: str, batches: Batches, rate: float | None) -> Iterator[Outgoing]:
    for ids, values in batches:
        keys = [identity.encode() if identity else None for identity in ids]
        step = max(1, int(rate / _SLICES_A_SECOND) if rate else len(values))
        for start in range(0, len(values), step):
            yield Outgoing(topic, keys[start : start + step], values[start : start + step])
