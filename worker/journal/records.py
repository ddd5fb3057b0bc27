"""The journal's records: `["tallybird", version, body]` in msgpack."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta, Struct

from model_store.data import Examples, pick
from model_store.errors import TallybirdError

# Covers the layout below and the rules of the fold: whatever would make two workers disagree.
FORMAT_VERSION = 2
_SIGNATURE = msgspec.msgpack.encode(("tallybird", 0, 0))[:-2]
Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


class Source(Struct, frozen=True, array_like=True):
    """An input partition. The id tells a recreated topic from its namesake."""

    topic: str
    topic_id: bytes
    partition: int
    verdicts: bool = False
    """Verdicts may wait while later labels pass them, so they have a mark of their own."""

    @classmethod
    def both(cls, topic: str, topic_id: bytes, partition: int) -> list[Self]:
        return [cls(topic, topic_id, partition, verdicts) for verdicts in (False, True)]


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
        columns = (column and pick(column, rows) for column in self._columns())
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
    """A piece of a blob. It changes nothing until a later record names the blob."""

    blob: str
    index: int
    data: bytes


class Blob(Struct, frozen=True):
    """Where the chunks lie of something too large for one record, such as a snapshot."""

    id: str
    start: int
    end: int
    count: int
    sha256: bytes


class Begin(Struct, tag="begin"):
    """Begin a journal with an empty model. Only the first record that begins one counts."""

    begins: str
    """The journal's UUID."""
    settings: dict[str, Any]
    lexicon: Blob


class Restore(Struct, tag="restore"):
    """Replace the model, and with it the settings and the lexicon."""

    blob: Blob
    provenance: str
    """The UUID of the snapshot's journal or, for a model learned from files, its digest."""
    begins: str | None = None
    """The UUID of the journal, if this record begins one."""
    marks: tuple[tuple[Source, Int64], ...] = ()
    """How far a snapshot from another journal has learned each input."""
    position: int | None = None
    """How far the writer had read. None for an import, and in format 1."""


class Padding(Struct, tag="padding"):
    """Fills the broker's segment, so that it begins another."""

    journal: str
    data: bytes


class Copy(Struct, tag="copy"):
    """Earlier examples, kept for the checkpoint at `position`, with what the fold made of them."""

    position: int
    examples: Labelled
    numbers: list[int]
    versions: list[int]
    outcomes: bytes

    def __len__(self) -> int:
        return len(self.examples)

    def take(self, rows: Sequence[int]) -> Self:
        numbers, versions, outcomes = (
            pick(column, rows) for column in (self.numbers, self.versions, self.outcomes)
        )
        examples = self.examples.take(rows)
        return type(self)(self.position, examples, numbers, versions, bytes(outcomes))


class Checkpoint(Struct, tag="checkpoint", frozen=True):
    """Stands in for every record before `position`. It never changes the model."""

    begins: str
    """The UUID of the journal, which may now begin here."""
    position: int
    snapshot: Blob
    """The model at `position`. The copies lie between there and this blob."""
    copied: int
    """How many examples the copies hold."""
    base: Blob | None
    """The counts of the examples that have no copy."""
    cut: int
    """The number of the last example whose text was ever dropped; 0 if there is none."""
    rolled: bool
    """Whether the broker can drop the earlier bytes, as they share no segment with later ones."""


class Erased(Struct, tag="erased"):
    """Refuse later examples with these ids."""

    hashes: bytes


class ResetMark(Struct, tag="reset-mark"):
    """Forget how far a source has been learned, after its offsets went backwards."""

    source: Source
    only_at: tuple[int, int | None] | None = None
    """The mark and its time, so that a second worker's reset does not undo later learning."""


class Claim(Struct, tag="claim"):
    """Name the consumer group that the journal belongs to. The first claim holds."""

    group: str
    takes_over: bool = False


Record = (
    Labelled | Chunk | Begin | Restore | Padding | Copy | Checkpoint | Erased | ResetMark | Claim
)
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
        if version > FORMAT_VERSION:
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


def pack[Kind: (Labelled, Copy)](labelled: Kind, max_bytes: int) -> Iterator[tuple[Kind, bytes]]:
    """The examples, in order, as records that fit, each with its encoding."""
    value = encode(labelled)
    if len(value) <= max_bytes or len(labelled) == 1:
        yield labelled, value
        return
    pieces = min(len(labelled), int(1.2 * len(value) / max_bytes) + 1)
    for start, end in pairwise(len(labelled) * piece // pieces for piece in range(pieces + 1)):
        yield from pack(labelled.take(range(start, end)), max_bytes)
