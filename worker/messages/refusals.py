"""Why a message becomes a dead letter, or a file's row is reported."""

from enum import StrEnum
from typing import NamedTuple


class Code(StrEnum):
    """The values of the `tallybird.error` header."""

    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"
    UNKNOWN_FORMAT = "unknown_format"
    INVALID_JSON = "invalid_json"
    INVALID_MSGPACK = "invalid_msgpack"
    UNKNOWN_SCHEMA = "unknown_schema"
    INVALID_RECORD = "invalid_record"
    NOT_AN_OBJECT = "not_an_object"
    NO_TEXT = "no_text"
    BAD_TEXT = "bad_text"
    BAD_LABEL = "bad_label"
    BAD_ID = "bad_id"
    UNKNOWN_LABEL = "unknown_label"
    UNKNOWN_ID = "unknown_id"
    TWEET_EXPIRED = "tweet_expired"


class Failure(NamedTuple):
    """A message that cannot be used."""

    position: int
    code: str
    message: str


class RefusalError(Exception):
    """Raised while one message is read, and turned into a `Failure` by whoever knows its place."""

    def __init__(self, code: Code, message: str) -> None:
        self.code = code
        self.message = message

    def at(self, position: int) -> Failure:
        return Failure(position, self.code.value, self.message)


def kind_of(value: object) -> str:
    """A value's type in JSON's words."""
    names = {dict: "an object", list: "a list", bool: "a boolean", bytes: "binary data"}
    return "a number" if type(value) in (int, float) else names.get(type(value), "of another type")
