"""Reads one message of any shape. This is the definition that the batch decoder speeds up."""

from collections.abc import Callable
from typing import Any

import msgspec

from worker.messages import deserialise, shapes
from worker.messages.deserialise import Document, Headers, Schemas
from worker.messages.fields import Fields
from worker.messages.refusals import Code, RefusalError
from worker.messages.values import (
    ANSWER,
    as_group,
    as_id,
    as_kept,
    as_label,
    as_remembered,
    as_text,
    require_accepted,
)

MAX_MESSAGE_BYTES = 4 * 2**20
REVIEW = "review"
REVIEW_REASONS = ("unsure", "audit")


class Post(msgspec.Struct, gc=False):
    id: str | None
    text: str
    label: str | None
    group: str | None
    kept: dict[str, Any] | None
    review: str | None = None
    remembered: dict[str, str] | None = None
    is_verdict: bool = False
    """A label for a tweet that was seen before. Its text may be left empty."""


class AnyShape:
    def __init__(
        self,
        fields: Fields,
        admits: Callable[[str], bool],
        bare_text: bool,
        schemas: Schemas | None = None,
        verdicts: bool = False,
    ) -> None:
        self._fields = fields
        self._admits = admits
        self._bare_text = bare_text
        self._schemas = schemas
        self._verdicts = verdicts
        self._label_field = fields.label_field or "label"
        paths = (fields.text_field, self._label_field, fields.id_field, ANSWER, *fields.extras)
        paths += ("label", REVIEW)
        self._parse_outline = msgspec.json.Decoder(shapes.outline(filter(None, paths))).decode

    def read(self, value: bytes | None, headers: Headers | None = None) -> Post | None:
        """The message's post, or None for a message to skip. Raises only `RefusalError`."""
        if value is None:
            return None
        if len(value) > MAX_MESSAGE_BYTES:
            problem = f"the message has {len(value):,} bytes; the limit is {MAX_MESSAGE_BYTES:,}"
            raise RefusalError(Code.TOO_LARGE, problem)
        try:
            document = self._parse(value, headers)
            return None if document is None else self._find_post(document)
        except RecursionError:
            raise RefusalError(Code.TOO_DEEP, "the message is nested too deeply") from None

    def _parse(self, value: bytes, headers: Headers | None) -> Document | None:
        try:
            document: Document | str | None = self._parse_outline(value)
        except ValueError:
            document = deserialise.parse(value, headers, self._schemas)
        if not isinstance(document, str):
            return document
        if not self._bare_text:
            raise RefusalError(Code.NOT_AN_OBJECT, "this is not a JSON object")
        return {self._fields.text_field or "text": document}

    def _find_post(self, message: Document) -> Post | None:
        """Open envelopes until one holds a text."""
        path = self._fields.text_field
        layers: list[Document] = []
        layer: Document | None = message
        while layer is not None:
            layers.append(layer)
            text = shapes.text_of(layer, message, path)
            if text is not None:
                layers += shapes.envelopes_on(path or "", layer)
                # The answer to a review scores what was served, even if it brings the text along.
                is_answer = self._verdicts and _first(layers, REVIEW) in REVIEW_REASONS
                verdict = self._verdict(text, layers) if is_answer else None
                return verdict or self._post(text, layers, self._admits)
            layer = shapes.unwrap(layer)
        if shapes.is_notice(layers[-1]) and _first(layers, self._label_field) is None:
            return None
        if self._verdicts and (verdict := self._verdict("", layers)):
            return verdict
        problem = f"there is no text in the field {path or 'text'!r}; --text-field names another"
        raise RefusalError(Code.NO_TEXT, problem)

    def _verdict(self, text: object, layers: list[Document]) -> Post | None:
        """The names `id` and `label` always do, whatever the tweets call theirs.

        Its label is checked at the join, as the classes may change while it waits.
        """
        post = self._post(text, layers, admits=bool)
        post.id = post.id or as_id(_first(layers, "id"))
        post.label = post.label or as_label(_first(layers, "label"))
        post.is_verdict = True
        return post if post.id and post.label else None

    def _post(self, text: object, layers: list[Document], admits: Callable[[str], bool]) -> Post:
        fields = self._fields
        if fields.id_field:
            post_id = _first(layers, fields.id_field)
        elif (post_id := shapes.id_of(layers[-1])) is None:
            post_id = _first(layers, "id")
        label = as_label(_first(layers, self._label_field), admits)
        require_accepted(label, _first(layers, ANSWER))
        review = _first(layers, REVIEW)
        post = Post(
            as_id(post_id),
            as_text(text),
            label,
            as_group(_first(layers, fields.slice_by)) if fields.slice_by else None,
            as_kept({path: _first(layers, path) for path in fields.keep}) if fields.keep else None,
            review if review in REVIEW_REASONS else None,
        )
        if fields.remember:
            found = {path: as_remembered(_first(layers, path)) for path in fields.remember}
            post.remembered = {path: value for path, value in found.items() if value}
        return post


def _first(layers: list[Document], path: str) -> Any:
    """The value at `path` in the outermost layer that has one."""
    for layer in layers:
        value = shapes.at_path(layer, path) if "." in path else layer.get(path)
        if value is not None:
            return value
    return None
