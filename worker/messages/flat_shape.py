"""Reads the common message, a flat object of short values, a whole batch at a time."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from operator import attrgetter
from typing import Annotated, Any

import msgspec

from model_store.limits import MAX_ID_CHARACTERS, MAX_TEXT_CHARACTERS
from worker.mapping import map_past_failures
from worker.messages.any_shape import MAX_MESSAGE_BYTES, REVIEW, REVIEW_REASONS
from worker.messages.deserialise import Headers, Schemas, parse
from worker.messages.fields import Fields
from worker.messages.refusals import RefusalError
from worker.messages.shapes import LONGER_TEXTS, MASTODON_KEY, REFERENCES
from worker.messages.values import ANSWER, MAX_KEPT_BYTES, NOT_ACCEPTED

_FLAT_KEY = re.compile(r'[^."\\\x00-\x1f]+')
_SAMPLE = 16
_LONGEST_ESCAPE = len(r"\u0000")
_MISFITS = (ValueError, TypeError, OverflowError, RecursionError, RefusalError)
_pack = msgspec.msgpack.Encoder(decimal_format="number").encode


def _string(shortest: int, longest: int) -> Any:
    return Annotated[str, msgspec.Meta(min_length=shortest, max_length=longest)]


class FlatShape:
    """A msgspec struct so narrow that whatever fits it needs no further look.

    A message that does not fit is not wrong; it is left for `AnyShape`.
    """

    def __init__(self, fields: Fields, schemas: Schemas | None) -> None:
        self.text_key = fields.text_field or "text"
        self.label_key = fields.label_field or "label"
        self.id_key = fields.id_field or "id"
        longest = MAX_TEXT_CHARACTERS
        if fields.keep:
            longest = min(longest, MAX_KEPT_BYTES // (2 * _LONGEST_ESCAPE * len(fields.keep)))
        integer = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
        types = dict.fromkeys(
            (self.label_key, *fields.extras), _string(0, longest) | integer | None
        )
        for key, meaningful in {ANSWER: NOT_ACCEPTED, REVIEW: REVIEW_REASONS}.items():
            others = msgspec.Meta(pattern=rf"^(?!(?:{'|'.join(meaningful)})\Z)")
            types[key] = Annotated[_string(0, longest), others] | integer | None
        types[self.id_key] = _string(1, min(longest, MAX_ID_CHARACTERS)) | integer | None
        types.pop(self.text_key, None)
        # A value under one of these keys marks another shape, so only null fits there.
        markers = [] if fields.text_field else [*LONGER_TEXTS, *REFERENCES, "data", "record"]
        markers += [MASTODON_KEY] if fields.text_field in (None, "content") else []
        markers += [] if fields.id_field else ["id_str", "rkey"]
        markers += ["commit"]
        keys = [self.text_key, *types]
        usable = (
            all(map(_FLAT_KEY.fullmatch, keys))
            and self.text_key not in (self.id_key, *markers)
            and self.text_key != self.label_key
        )
        types |= dict.fromkeys(markers)
        self._attributes = {key: f"_{at}" for at, key in enumerate([self.text_key, *types])}
        struct = msgspec.defstruct(
            "Flat",
            [(self._attributes[self.text_key], _string(0, longest))]
            + [(self._attributes[key], kind, None) for key, kind in types.items()],
            rename={name: key for key, name in self._attributes.items()} if usable else None,
            gc=False,
        )
        self._blank = struct("")
        self._schemas = schemas
        self._from_json = msgspec.json.Decoder(struct).decode
        self._from_msgpack = msgspec.msgpack.Decoder(struct).decode
        self._is_usable = usable

    def read(
        self, values: Sequence[bytes | None], headers: Sequence[Headers | None]
    ) -> tuple[list[Any], list[int]]:
        """A struct for each value, and the positions of those that did not fit and got a blank."""
        if max(map(len, filter(None, values)), default=0) > MAX_MESSAGE_BYTES:
            values = [None if len(value or b"") > MAX_MESSAGE_BYTES else value for value in values]
        # A misfit costs an exception, so a sample picks the format, or shows that none will do.
        sampled = slice(None, None, len(values) // _SAMPLE + 1)
        best, fewest = None, len(values[sampled])
        for decode, items in self._formats(values, headers) if self._is_usable else ():
            if (misfits := len(self._read_with(decode, items[sampled])[1])) < fewest:
                best, fewest = (decode, items), misfits
            if not fewest:
                break
        if best is None:
            return [self._blank] * len(values), list(range(len(values)))
        return self._read_with(*best)

    def column(self, structs: list[Any], key: str) -> list[Any]:
        return list(map(attrgetter(self._attributes[key]), structs))

    def _formats(
        self, values: Sequence[bytes | None], headers: Sequence[Headers | None]
    ) -> Iterator[tuple[Callable[[Any], Any], Sequence[Any]]]:
        """Each decoder, with what it takes for each message."""
        yield self._from_json, values
        yield self._from_msgpack, values
        if self._schemas:
            yield self._from_registry, list(zip_longest(values, headers))

    def _from_registry(self, message: tuple[bytes, Headers | None]) -> Any:
        """Packed and read back, a record fits exactly when the same message in msgpack would."""
        return self._from_msgpack(_pack(parse(*message, self._schemas)))

    def _read_with(
        self, decode: Callable[[Any], Any], items: Sequence[Any]
    ) -> tuple[list[Any], list[int]]:
        return map_past_failures(decode, items, _MISFITS, self._blank)
