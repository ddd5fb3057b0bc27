"""What a model is made of, and how a snapshot records that beside its place in the journal."""

from typing import Any, BinaryIO, Self

import msgpack
import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from model_store.errors import TallybirdError
from worker.journal.cursor import Cursor
from worker.journal.records import Blob, Checkpoint, Restore
from worker.journal.spans import Spans

# They are stored as pairs: most msgpack readers refuse a map whose keys are arrays.
_BY_SOURCE = ("marks", "mark_times")
_AFTER_A_CUT = "after example "


class Skips(Struct):
    """Examples by number, which the fold goes by, and by version, which people go by."""

    numbers: Spans = field(default_factory=Spans)
    versions: Spans = field(default_factory=Spans)

    def __or__(self, other: Self) -> Self:
        return type(self)(self.numbers | other.numbers, self.versions | other.versions)

    def __sub__(self, other: Self) -> Self:
        return type(self)(self.numbers - other.numbers, self.versions - other.versions)


class Lineage(Struct):
    """A base, plus the journal's later examples, less those left out."""

    base: Blob | None = None
    """A snapshot of counts whose examples the journal lacks: imported, or from before a cut."""
    root: str = ""
    """What the base grew from: an import's checksum, or else a cut. Empty for the first cut."""
    since: int = 0
    """How many examples came before an imported base."""
    skips: Skips = field(default_factory=Skips)
    """Left out by `rebuild`."""
    set_aside: Skips = field(default_factory=Skips)
    """Left out by a rollback."""
    erased: Spans = field(default_factory=Spans)
    """Out of the model, and in the journal until its next checkpoint."""
    erasures: int = 0
    """How many there have been. A snapshot that has had fewer holds something erased."""

    @property
    def left_out(self) -> Skips:
        return self.skips | self.set_aside

    @property
    def has_import(self) -> bool:
        return bool(self.root) and not self.root.startswith(_AFTER_A_CUT)

    def without_base(self, cut: int) -> Self:
        return replace(self, base=None, root=f"{_AFTER_A_CUT}{cut}" if cut else "", since=0)

    def wanted(self, seen: int) -> Spans:
        """Which of the first `seen` examples the model has learned."""
        return Spans.between(self.since + 1, seen) - self.left_out.numbers - self.erased

    def after_import(self, record: Restore, seen: int) -> Self:
        return replace(self, base=record.blob, root=record.blob.sha256.hex(), since=seen)

    def after_checkpoint(self, record: Checkpoint) -> Self:
        return replace(self, base=record.base, erased=Spans())


class Origin(Struct):
    """What a snapshot from a journal says of itself."""

    cursor: Cursor
    lineage: Lineage
    rebuilt: bool = False
    """True for a model that is not the one in service, but would take over its later labels."""
    unskips: Skips = field(default_factory=Skips)
    """What such a model is meant to bring back."""

    def stored(self) -> dict[str, Any]:
        bare = replace(self, cursor=replace(self.cursor, marks={}, mark_times={}))
        stored: dict[str, Any] = msgspec.to_builtins(bare, builtin_types=[bytes])
        for name in _BY_SOURCE:
            pairs = list(getattr(self.cursor, name).items())
            stored["cursor"][name] = msgspec.to_builtins(pairs, builtin_types=[bytes])
        return stored

    @classmethod
    def of(cls, stored: dict[str, Any] | None) -> Self | None:
        """None for a model that was learned from files."""
        if not stored:
            return None
        try:
            stored = stored if "cursor" in stored else _from_format_1(stored)
            cursor = stored["cursor"]
            maps = {name: {tuple(key): at for key, at in cursor[name]} for name in _BY_SOURCE}
            return msgspec.convert(stored | {"cursor": cursor | maps}, cls)
        except (KeyError, TypeError, ValueError) as error:
            raise TallybirdError(
                f"the snapshot's place in its journal cannot be read ({error}); use another"
            ) from error

    @classmethod
    def peek(cls, snapshot: BinaryIO) -> Self | None:
        """Without loading the model, or checking it."""
        unpacker = msgpack.Unpacker(snapshot, strict_map_key=False)
        try:
            for _ in range(unpacker.read_map_header()):
                if unpacker.unpack() == "origin":
                    return cls.of(unpacker.unpack())
                unpacker.skip()
        except (ValueError, TypeError, msgpack.UnpackException) as error:
            raise TallybirdError(f"this is no snapshot ({error})") from error
        raise TallybirdError("this is no snapshot")


def _from_format_1(flat: dict[str, Any]) -> dict[str, Any]:
    lineage = flat["lineage"] | {"skips": {"numbers": [flat["lineage"]["skips"]]}}
    lineage["root"] = lineage["base"]["sha256"].hex() if lineage["base"] else ""
    return {"cursor": flat | {"mark_times": []}, "lineage": lineage, "rebuilt": flat["rebuilt"]}
