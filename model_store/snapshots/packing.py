"""A msgpack map with a checksum, written in pieces so that no step copies a whole table."""

import io
import math
import zlib
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgpack
import numpy as np
from numpy.typing import DTypeLike, NDArray

_CHUNK_VALUES = 1 << 16
_CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class LazyArray:
    """An array whose rows are worked out as they are written."""

    dtype: DTypeLike
    shape: tuple[int, ...]
    rows: Callable[[slice], NDArray[Any]]


def pack(document: Mapping[str, Any]) -> Iterator[bytes]:
    """The last entry, `checksum`, holds the CRC-32 of every byte before its own four."""
    checksum = 0
    for piece in _pieces(document):
        checksum = zlib.crc32(piece, checksum)
        yield piece
    yield checksum.to_bytes(_CHECKSUM_BYTES)


def _pieces(document: Mapping[str, Any]) -> Iterator[bytes]:
    packer = msgpack.Packer()
    yield packer.pack_map_header(len(document) + 1)
    for name, value in document.items():
        yield packer.pack(name)
        if isinstance(value, np.ndarray):
            yield from _array_pieces(packer, LazyArray(value.dtype, value.shape, value.__getitem__))
        elif isinstance(value, LazyArray):
            yield from _array_pieces(packer, value)
        else:
            yield packer.pack(value)
    yield packer.pack("checksum") + packer.pack(bytes(_CHECKSUM_BYTES))[:-_CHECKSUM_BYTES]


def _array_pieces(packer: Any, array: LazyArray) -> Iterator[bytes]:
    dtype = np.dtype(array.dtype).newbyteorder("<")
    rows_a_chunk = 1 + _CHUNK_VALUES // max(math.prod(array.shape[1:]), 1)
    starts = range(0, array.shape[0], rows_a_chunk)
    yield packer.pack_map_header(3)
    yield from map(packer.pack, ["dtype", dtype.str, "shape", array.shape, "chunks"])
    yield packer.pack_array_header(len(starts))
    for start in starts:
        yield packer.pack(array.rows(slice(start, start + rows_a_chunk)).astype(dtype).tobytes())


def is_intact(data: bytes) -> bool:
    checksum = zlib.crc32(memoryview(data)[:-_CHECKSUM_BYTES])
    return checksum.to_bytes(_CHECKSUM_BYTES) == data[-_CHECKSUM_BYTES:]


def unpack(data: bytes, skipped: Container[str]) -> dict[str, Any]:
    unpacker = msgpack.Unpacker(io.BytesIO(data), max_buffer_size=len(data), strict_map_key=False)
    document = {}
    for _ in range(unpacker.read_map_header()):
        if (name := unpacker.unpack()) in skipped:
            unpacker.skip()
        else:
            document[name] = unpacker.unpack()
    return document


def take_array(document: dict[str, Any], name: str, dtype: DTypeLike) -> NDArray[Any]:
    """Removes it from the document, so that its chunks are freed."""
    entry, expected = document.pop(name), np.dtype(dtype).newbyteorder("<")
    if entry["dtype"] != expected.str:
        raise ValueError(f"{name} has the wrong type")
    return np.frombuffer(bytearray().join(entry["chunks"]), expected).reshape(entry["shape"])
