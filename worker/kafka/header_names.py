"""Let kafka-python read a header name that is not UTF-8 as the Java client does, with U+FFFD.

The broker lets such a name through. kafka-python calls its whole batch corrupt, has no option for
it, and would never get past that offset.
"""

from typing import Any

from kafka.record.default_records import DefaultRecordBatch

_read_strictly = DefaultRecordBatch._read_msg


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


def forgive_header_names() -> None:
    DefaultRecordBatch._read_msg = _read_record
