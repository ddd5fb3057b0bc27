"""What kafka-python 3.0 has no option for. The contract tests show if a release breaks these."""

import random
from itertools import cycle
from typing import Any

from kafka import KafkaConsumer
from kafka.record.default_records import DefaultRecordBatch

# It doubles with each failure.
_FIRST_CONNECT_MS = 3_000
_RECORDS_BETWEEN_WEIGHINGS = 16
_read_strictly = DefaultRecordBatch._read_msg


def network_client(**config: Any) -> Any:
    """A `kafka_client` that creates no topic, and gets past a frozen bootstrap server."""
    config["socket_connection_setup_timeout_ms"] = _FIRST_CONNECT_MS
    client = KafkaConsumer.DEFAULT_CONFIG["kafka_client"](**config)
    # The option of this name is accepted, but not passed on.
    client.cluster.config["allow_auto_create_topics"] = False
    # The bootstrap picks a server at random, and lets it use up the time meant for all of them.
    servers, connect = client.cluster.bootstrap_brokers(), client._manager.get_connection
    in_turn = cycle(random.sample(servers, len(servers)))
    client.cluster.bootstrap_brokers = lambda: [next(in_turn)]
    client._manager.get_connection = lambda node, timeout_ms=None, **rest: connect(node, **rest)
    return client


class PollBudget:
    """Ends a consumer's poll once it has unpacked `bytes_left`, however few records that is."""

    def __init__(self, consumer: KafkaConsumer) -> None:
        self.bytes_left = 0
        self._unpack = consumer._fetcher._append
        consumer._fetcher._append = self._unpack_a_few

    def _unpack_a_few(self, polled: Any, fetched: Any, wanted: int, update_offsets: bool) -> int:
        before = fetched.bytes_read
        count = self._unpack(
            polled, fetched, min(wanted, _RECORDS_BETWEEN_WEIGHINGS), update_offsets
        )
        self.bytes_left -= fetched.bytes_read - before
        return int(count) if self.bytes_left > 0 else wanted


def look_again_before_resting(consumer: KafkaConsumer) -> None:
    """A fetch that lands just as a poll begins is missed, and the poll sleeps 100 ms beside it."""
    fetch = consumer._fetcher.fetch_records

    def fetch_again_if_idle(*arguments: Any, **keywords: Any) -> Any:
        records, is_idle = fetch(*arguments, **keywords)
        return fetch(*arguments, **keywords) if is_idle else (records, is_idle)

    consumer._fetcher.fetch_records = fetch_again_if_idle


def remember_group_topics(consumer: KafkaConsumer) -> None:
    """A leader forgets the other members' topics while it rejoins.

    Metadata that arrives meanwhile then looks like a change, and the group never settles.
    """
    consumer._subscription.reset_group_subscription = lambda: None


def forgive_header_names() -> None:
    """Read a header name that is not UTF-8 as the Java client does, with U+FFFD.

    The broker lets such a name through, but kafka-python would never get past its batch.
    """
    DefaultRecordBatch._read_msg = _read_record


class _ForgivingBytes(bytearray):
    def __getitem__(self, place: Any) -> Any:
        found = super().__getitem__(place)
        return _ForgivingBytes(found) if isinstance(place, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


def _read_record(batch: Any) -> Any:
    try:
        return _read_strictly(batch)
    except UnicodeDecodeError:
        batch._buffer = _ForgivingBytes(batch._buffer)
        return _read_strictly(batch)
