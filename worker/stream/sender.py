"""Publishing rows as messages, for `send`."""

import time
from collections.abc import Iterable, Sequence

from worker.clients.base import Outgoing, Writer

_SLICES_A_SECOND = 50


def send_paced(
    writer: Writer,
    topic: str,
    batches: Iterable[tuple[Sequence[str | None], Sequence[bytes]]],
    rate: float | None,
) -> int:
    """Send batches of ids and values, keyed by id, at most `rate` a second; return the count."""
    sent, due = 0, 0.0
    for ids, values in batches:
        keys = [identity.encode() if identity else None for identity in ids]
        step = max(1, int(rate / _SLICES_A_SECOND) if rate else len(values))
        for start in range(0, len(values), step):
            time.sleep(max(0, due - time.monotonic()))
            messages = Outgoing(topic, keys[start : start + step], values[start : start + step])
            writer.send(messages)
            sent += len(messages.values)
            if rate:
                # A stall earns no more than a second's burst.
                now = time.monotonic()
                due = max(due or now, now - 1) + len(messages.values) / rate
    return sent
