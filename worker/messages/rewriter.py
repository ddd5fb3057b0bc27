"""Gives a message with unusual field names the usual ones as well, for `replay`."""

import json

from worker.messages.any_shape import AnyShape
from worker.messages.deserialise import SCHEMA_HEADERS, Schemas, parse
from worker.messages.fields import Fields, aside
from worker.messages.refusals import Code, RefusalError
from worker.messages.values import spell

_as_json = json.JSONEncoder(default=spell, skipkeys=True, separators=(",", ":")).encode

Pairs = list[tuple[str, bytes | None]]


class Rewriter:
    def __init__(self, fields: Fields, schemas: Schemas | None) -> None:
        self._fields = fields
        self._schemas = schemas
        self._shape = AnyShape(fields, lambda label: True, True, schemas, verdicts=True)

    def __call__(self, value: bytes, headers: Pairs) -> tuple[bytes, Pairs]:
        """As JSON, with every other field that it had. Raises `RefusalError`."""
        try:
            return self._rewritten(value, headers)
        except RecursionError:
            raise RefusalError(Code.TOO_DEEP, "the message is nested too deeply") from None

    def _rewritten(self, value: bytes, headers: Pairs) -> tuple[bytes, Pairs]:
        post = self._shape.read(value, headers)
        document = post and parse(value, headers, self._schemas)
        if post is None or not isinstance(document, dict):
            return value, headers
        message = {
            aside(name) if self._fields.would_mislead(name, labelled=True) else name: content
            for name, content in document.items()
            if name != "label" or self._fields.label_field not in (None, name)
        }
        found = {"id": post.id, "text": post.text, "label": post.label}
        if post.is_verdict and not post.text:
            del found["text"]
        rest = [(name, content) for name, content in headers if not name.startswith(SCHEMA_HEADERS)]
        return _as_json(message | found).encode(), rest
