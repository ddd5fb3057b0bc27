"""From a message's bytes to a document, in whichever way the producer serialised it."""

import json
import re
from collections.abc import Sequence
from typing import Any, Protocol

import msgpack

from worker.messages.refusals import Code, RefusalError, kind_of

Document = dict[Any, Any]
Headers = Sequence[tuple[str, bytes | None]]

SCHEMA_ID_HEADER = "__value_schema_id"
SCHEMA_HEADERS = (SCHEMA_ID_HEADER, "apicurio.value.")
"""How Confluent's and Apicurio's begin. They must not be copied onto a value of another kind."""

_MSGPACK_MAP = re.compile(rb"[\x80-\x8f]|[\xde\xdf][\x00-\x7f]")
# A schema's number, or its GUID.
_SCHEMA_ID = re.compile(rb"\x00.{4}|\x01.{16}", re.DOTALL)
_JSON_OBJECT = re.compile(rb'\{\s*+"')
_BINARY = re.compile("^\ufffd|[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# What a serialiser writes, rightly or wrongly, as against a tweet that opens with a bracket.
_SERIALISED = re.compile(
    r"""(?:b?['"]|Struct)? (?: \{\s*+(?:u?[\\"'{}]|\w++\s*+[:=]|$) | \[\s*+(?:[{\["']|$) )""",
    re.VERBOSE,
)
# Not strict: hand-built JSON often has raw line breaks in its strings.
_FORGIVING_JSON = json.JSONDecoder(strict=False)


class Schemas(Protocol):
    """A schema registry, as far as reading needs one."""

    def read(self, schema_id: bytes, record: bytes) -> Document | str | None: ...


def parse(value: bytes, headers: Headers | None, schemas: Schemas | None) -> Document | str | None:
    """The message's object, its bare text, or None if it is empty."""
    if framed := _framed(value, headers):
        if schemas:
            return schemas.read(*framed)
        _, value = framed
        if not _JSON_OBJECT.match(value):
            problem = "the message looks like Avro or Protobuf; name its --schema-registry"
            raise RefusalError(Code.UNKNOWN_FORMAT, problem)
    elif _MSGPACK_MAP.match(value):
        return _parse_msgpack(value)
    return parse_text(value.decode("utf-8-sig", errors="replace"))


def _framed(value: bytes, headers: Headers | None) -> tuple[bytes, bytes] | None:
    """The schema's id and the record, if a registry's serialiser wrote this message."""
    if headers and (header := _SCHEMA_ID.match(dict(headers).get(SCHEMA_ID_HEADER) or b"")):
        # What follows the id, which is Protobuf's message index, would lead the record.
        return header[0], header.string[header.end() :] + value
    prefix = _SCHEMA_ID.match(value)
    return prefix and (prefix[0], value[prefix.end() :])


def parse_text(text: str) -> Document | str | None:
    if not (text := text.strip()):
        return None
    try:
        parsed = _FORGIVING_JSON.decode(text)
    except ValueError as error:
        if _SERIALISED.match(text):
            raise RefusalError(Code.INVALID_JSON, f"this is not valid JSON: {error}") from None
        if _BINARY.search(text):
            problem = "the message is binary data; send JSON, msgpack or UTF-8 text"
            raise RefusalError(Code.UNKNOWN_FORMAT, problem) from None
        return text
    if parsed is None or isinstance(parsed, dict):
        return parsed
    if isinstance(parsed, str):
        return parse_text(parsed) if _SERIALISED.match(parsed.lstrip()) else parsed
    problem = f"the JSON is {kind_of(parsed)}; it must be one object with a text field"
    raise RefusalError(Code.NOT_AN_OBJECT, problem)


def _parse_msgpack(value: bytes) -> Document:
    try:
        document: Document = msgpack.unpackb(
            value, unicode_errors="replace", strict_map_key=False, timestamp=1, ext_hook=_no_value
        )
    except msgpack.StackError:
        raise RecursionError from None
    except (ValueError, TypeError) as error:
        problem = f"this is not valid msgpack: {str(error) or 'unknown type byte'}"
        raise RefusalError(Code.INVALID_MSGPACK, problem) from None
    return document


def _no_value(code: int, data: bytes) -> None:
    """An extension type means something only to its producer."""
