"""Turns a batch of messages into rows, skips and failures."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from worker.messages.any_shape import AnyShape, Post
from worker.messages.deserialise import Headers, Schemas, parse
from worker.messages.fields import Fields
from worker.messages.flat_shape import FlatShape
from worker.messages.refusals import Failure, RefusalError
from worker.messages.rows import Rows, as_dicts, as_sparse_dicts
from worker.messages.values import as_group, as_label, as_remembered, clean_column

__all__ = ["Decoded", "Decoder", "Failure"]


class Decoded(NamedTuple):
    """Each message is in exactly one of the three."""

    rows: Rows
    skipped: int
    failures: list[Failure]


class Decoder:
    """Decodes each message by itself: its outcome never depends on its neighbours.

    >>> Decoder(Fields()).decode([b'{"id": 7, "text": "hi"}', None, b"bare words"]).rows.texts
    ['hi', 'bare words']
    """

    def __init__(
        self,
        fields: Fields,
        admits: Callable[[str], bool] = lambda label: True,
        *,
        bare_text: bool = True,
        schemas: Schemas | None = None,
    ) -> None:
        self._fields = fields
        self.as_label = partial(as_label, admits=admits)
        self._schemas = schemas
        self._flat = FlatShape(fields, schemas)
        self._any = AnyShape(fields, admits, bare_text, schemas)
        self._any_or_verdict = AnyShape(fields, admits, bare_text, schemas, verdicts=True)

    def decode(
        self, values: Sequence[bytes | None], headers: Sequence[Headers | None] = ()
    ) -> Decoded:
        """No message makes it raise. Every string in the result can be encoded as UTF-8."""
        return self._decode(values, headers, self._any)[0]

    def decode_with_verdicts(
        self, values: Sequence[bytes | None], headers: Sequence[Headers | None] = ()
    ) -> tuple[Decoded, dict[int, Post]]:
        """As `decode`, for a stream: verdicts come apart from the rest, by position."""
        return self._decode(values, headers, self._any_or_verdict)

    def _decode(
        self, values: Sequence[bytes | None], headers: Sequence[Headers | None], shape: AnyShape
    ) -> tuple[Decoded, dict[int, Post]]:
        structs, misfits = self._flat.read(values, headers)
        rows, refused = self._flat_rows(structs)
        failures = []
        dropped = []
        verdicts = {}
        for position in sorted([*misfits, *refused]):
            try:
                post = shape.read(values[position], headers[position] if headers else None)
            except RefusalError as refusal:
                failures.append(refusal.at(position))
                post = None
            if post is None:
                dropped.append(position)
            elif post.is_verdict:
                dropped.append(position)
                verdicts[position] = post
            else:
                _fill(rows, position, post)
        skipped = len(dropped) - len(failures) - len(verdicts)
        return Decoded(rows.without(dropped), skipped, failures), verdicts

    def post(self, value: bytes | None, headers: Headers | None) -> Post | None:
        """One message; None if it is to be skipped or refused."""
        try:
            return self._any.read(value, headers)
        except RefusalError:
            return None

    def document(self, value: bytes, headers: Headers | None = None) -> object:
        """A message's content, in any format that is read. Raises `RefusalError`."""
        return parse(value, headers, self._schemas)

    def _flat_rows(self, structs: list[Any]) -> tuple[Rows, list[int]]:
        """The structs as columns, and the positions whose label is refused."""
        fields, flat = self._fields, self._flat
        column = partial(flat.column, structs)
        ids = column(flat.id_key)
        if int in set(map(type, ids)):
            ids = [None if value is None else str(value) for value in ids]
        labels, refused = clean_column(column(flat.label_key), self.as_label)
        rows = Rows(range(len(structs)), ids, column(flat.text_key), labels)
        if fields.slice_by:
            rows.groups, _ = clean_column(column(fields.slice_by), as_group)
            rows.group_field = fields.slice_by
        if fields.keep:
            rows.kept = as_dicts(fields.keep, map(column, fields.keep))
        if fields.remember:
            cleaned = [clean_column(column(name), as_remembered)[0] for name in fields.remember]
            rows.remembered = as_sparse_dicts(fields.remember, cleaned)
        return rows, list(refused)


def _fill(rows: Rows, position: int, post: Post) -> None:
    rows.ids[position] = post.id
    rows.texts[position] = post.text
    rows.labels[position] = post.label
    if rows.groups:
        rows.groups[position] = post.group
    if rows.kept and post.kept:
        rows.kept[position] = post.kept
    if rows.remembered:
        rows.remembered[position] = post.remembered or {}
    if post.review:
        rows.reviews = rows.reviews or [None] * len(rows)
        rows.reviews[position] = post.review
