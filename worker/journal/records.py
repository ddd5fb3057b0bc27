"""The journal's records: `["tallybird", version, body]` in msgpack."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta, Struct

from model_store.data import Examples
from model_store.errors import TallybirdError

# Covers the layout below and the rules of the fold: whatever would make two workers disagree.
FORMAT_VERSION = 2
_SIGNATURE = msgspec.msgpack.encode(("tallybird", 0, 0))[:-2]
# About a tenth of a second's work, in characters of text or their equivalent.
_BATCH_WORK = 6_000_000
_EXAMPLE_WORK, _RECORD_WORK = 100, 1000

Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


class Source(Struct, frozen=True, array_like=True):
    """An input partition. The id tells a recreated topic from its namesake."""

    topic: str
    topic_id: bytes
    partition: int
    verdicts: bool = False
    """Verdicts may wait while later labels pass them, so they have a mark of their own."""


class Labelled(Struct, tag="examples", omit_defaults=True):
    """Labelled messages as columns. Offsets rise within each source."""

    sources: list[Source]
    source_indexes: list[int]
    offsets: list[Int64]
    times: list[Int64]
    ids: list[str | None]
    texts: list[str]
    labels: list[str]
    groups: list[str | None] | None = None
    served: list[str | None] | None = None
    """The label that went out when the text was classified."""
    reviews: list[str | None] | None = None
    """Why a person was asked for the label: "unsure" or "audit"."""
    vectors: list[bytes | None] | None = None
    """What the encoder made of the text."""
    remembered: list[dict[str, str] | None] | None = None
    """The values of the fields that `--remember` names."""

    def __post_init__(self) -> None:
        if any(len(column) != len(self) for column in self._columns() if column is not None):
            raise ValueError("its columns differ in length")
        if not set(self.source_indexes).issubset(range(len(self.sources))):
            raise ValueError("it names a source that it does not list")

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Sequence[int]) -> Self:
        columns = (column and list(map(column.__getitem__, rows)) for column in self._columns())
        return type(self)(self.sources, *columns)

    def for_model(self) -> Examples:
        return Examples(
            self.texts,
            self.labels,
            self.ids,
            self.groups,
            self.times,
            served=self.served,
            reviews=self.reviews,
            vectors=self.vectors,
        )

    @classmethod
    def joined(cls, records: Sequence[Self]) -> Self:
        """A column that only some of the records have is None in the rows of the others."""
        sources: list[Source] = []
        indexes: list[int] = []
        for record in records:
            indexes += map(len(sources).__add__, record.source_indexes)
            sources += record.sources

        def join(parts: Sequence[list[Any] | None]) -> Any:
            if all(part is None for part in parts):
                return None
            filled = (part or [None] * len(each) for part, each in zip(parts, records, strict=True))
            return list(chain.from_iterable(filled))

        _, *columns = zip(*(record._columns() for record in records), strict=True)
        return cls(sources, indexes, *map(join, columns))

    def _columns(self) -> tuple[Any, ...]:
        return msgspec.structs.astuple(self)[1:]


class Chunk(Struct, tag="chunk"):
    """A piece of a snapshot. It changes nothing until a `Restore` names its blob."""

    blob: str
    index: int
    data: bytes


class Blob(Struct, frozen=True):
    """Where the chunks of one snapshot lie in the journal."""

    id: str
    start: int
    end: int
    count: int
    sha256: bytes


class Restore(Struct, tag="restore"):
    """Replace the model, and with it the settings and the lexicon."""

    blob: Blob
    provenance: str
    """The UUID of the snapshot's journal or, for a model learned from files, its digest."""
    begins: str | None = None
    """The UUID of the journal that this record begins. Only the first such record counts."""
    marks: tuple[tuple[Source, Int64], ...] = ()
    """How far the snapshot has learned each input."""


class ResetMark(Struct, tag="reset-mark"):
    """Forget how far a source has been learned, after its offsets went backwards."""

    source: Source


Record = Labelled | Chunk | Restore | ResetMark
Entry = tuple[int, Record | None]
"""An offset and its record, which is None for a message that Tallybird did not write."""

_envelopes = msgspec.msgpack.Decoder(tuple[str, int, msgspec.Raw])
_bodies: msgspec.msgpack.Decoder[Record] = msgspec.msgpack.Decoder(Record)


def encode(record: Record) -> bytes:
    return msgspec.msgpack.encode(("tallybird", FORMAT_VERSION, record))


def decode(value: bytes | None) -> Record | None:
    """None for a message that Tallybird did not write, so that a stray one stops nobody."""
    if not value or not value.startswith(_SIGNATURE):
        return None
    try:
        _, version, body = _envelopes.decode(value)
        if version == 1:
            return _from_format_1(body)
        if version != FORMAT_VERSION:
            raise TallybirdError(
                f"the journal holds a record of version {version}, and this Tallybird reads "
                f"up to version {FORMAT_VERSION}; upgrade it"
            )
        return _bodies.decode(body)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise TallybirdError(
            f"the journal holds a damaged record ({error}); put a snapshot in service on a new "
            "--journal with `tallybird restore`"
        ) from error


def _from_format_1(body: msgspec.Raw) -> Record:
    fields = msgspec.msgpack.decode(body, type=dict[str, Any])
    if "parcel" in fields:
        fields["blob"] = fields.pop("parcel")
    record: Record = msgspec.convert(fields, Record)
    return record


def pack(labelled: Labelled, max_bytes: int) -> Iterator[tuple[Labelled, bytes]]:
    """The examples, in order, as records that fit, each with its encoding."""
    value = encode(labelled)
    if len(value) <= max_bytes or len(labelled) == 1:
        yield labelled, value
        return
    pieces = min(len(labelled), int(1.2 * len(value) / max_bytes) + 1)
    for start, end in pairwise(len(labelled) * piece // pieces for piece in range(pieces + 1)):
        yield from pack(labelled.take(range(start, end)), max_bytes)


def batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """Neighbouring records of examples with the same columns, or any other record alone.

    A slow stream writes one example a record, and folding those one by one would be slow.
    """
    for _, alike in groupby(entries, _kind):
        batch, work = [], 0
        for offset, record in alike:
            batch.append((offset, record))
            work += _work(record)
            if work >= _BATCH_WORK:
                yield batch
                batch, work = [], 0
        if batch:
            yield batch


def _kind(entry: Entry) -> bool | None:
    _, record = entry
    return record.groups is None if isinstance(record, Labelled) else None


def _work(record: Record | None) -> int:
    if not isinstance(record, Labelled):
        return _BATCH_WORK
    return sum(map(len, record.texts)) + _EXAMPLE_WORK * len(record) + _RECORD_WORK
