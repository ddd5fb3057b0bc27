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
_DTYPES = ("|i1", "|u1", "<i2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8")


@dataclass(frozen=True)
class LazyArray:
    """An array whose rows are worked out as they are written."""

    dtype: DTypeLike
    shape: tuple[int, ...]
    rows: Callable[[slice], NDArray[Any]]


@dataclass(frozen=True)
class Arrays:
    """A map that may hold arrays, at any depth."""

    entries: Mapping[str, Any]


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
        yield from _value_pieces(packer, value)
    yield packer.pack("checksum") + packer.pack(bytes(_CHECKSUM_BYTES))[:-_CHECKSUM_BYTES]


def _value_pieces(packer: Any, value: Any) -> Iterator[bytes]:
    if isinstance(value, np.ndarray):
        yield from _array_pieces(packer, LazyArray(value.dtype, value.shape, value.__getitem__))
    elif isinstance(value, LazyArray):
        yield from _array_pieces(packer, value)
    elif isinstance(value, Arrays):
        yield packer.pack_map_header(len(value.entries))
        for name, entry in value.entries.items():
            yield packer.pack(name)
            yield from _value_pieces(packer, Arrays(entry) if isinstance(entry, dict) else entry)
    else:
        yield packer.pack(value)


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


def with_arrays(value: Any) -> Any:
    """What was packed as an array or as `Arrays`. Frees the chunks as it goes."""
    if not isinstance(value, dict):
        return value
    if "chunks" not in value:
        return {name: with_arrays(entry) for name, entry in value.items()}
    if value["dtype"] not in _DTYPES:
        raise ValueError("an array of an unknown type")
    data = bytearray().join(value.pop("chunks"))
    return np.frombuffer(data, value["dtype"]).reshape(value["shape"])
