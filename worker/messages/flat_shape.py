"""Reads the common message, a flat object of short values, a whole batch at a time."""

import re
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Annotated, Any

import msgspec

from model_store.limits import MAX_ID_CHARACTERS, MAX_TEXT_CHARACTERS
from worker.mapping import map_past_failures
from worker.messages.any_shape import MAX_MESSAGE_BYTES, REVIEW, REVIEW_REASONS
from worker.messages.fields import Fields
from worker.messages.shapes import LONGER_TEXTS, MASTODON_KEY, REFERENCES
from worker.messages.values import ANSWER, MAX_KEPT_BYTES, NOT_ACCEPTED

_FLAT_KEY = re.compile(r'[^."\\\x00-\x1f]+')
_SAMPLE = 16
_LONGEST_ESCAPE = len(r"\u0000")


def _string(shortest: int, longest: int) -> Any:
    return Annotated[str, msgspec.Meta(min_length=shortest, max_length=longest)]


class FlatShape:
    """A msgspec struct so narrow that whatever fits it needs no further look.

    A message that does not fit is not wrong; it is left for `AnyShape`.
    """

    def __init__(self, fields: Fields) -> None:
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
        decoders = [msgspec.json.Decoder(struct).decode, msgspec.msgpack.Decoder(struct).decode]
        self._decoders: Sequence[Callable[[Any], Any]] = decoders if usable else []

    def read(self, values: Sequence[bytes | None]) -> tuple[list[Any], list[int]]:
        """A struct for each value, and the positions of those that did not fit and got a blank."""
        if max(map(len, filter(None, values)), default=0) > MAX_MESSAGE_BYTES:
            values = [None if len(value or b"") > MAX_MESSAGE_BYTES else value for value in values]
        # A misfit costs an exception, so a sample picks the format, or shows that none will do.
        sample = values[:: len(values) // _SAMPLE + 1]
        best, fewest = None, len(sample)
        for decode in self._decoders:
            if fewest and (misfits := len(self._read_with(decode, sample)[1])) < fewest:
                best, fewest = decode, misfits
        if best is None:
            return [self._blank] * len(values), list(range(len(values)))
        return self._read_with(best, values)

    def column(self, structs: list[Any], key: str) -> list[Any]:
        return list(map(attrgetter(self._attributes[key]), structs))

    def _read_with(
        self, decode: Callable[[Any], Any], values: Sequence[bytes | None]
    ) -> tuple[list[Any], list[int]]:
        return map_past_failures(
            decode, values, (ValueError, TypeError, RecursionError), self._blank
        )
