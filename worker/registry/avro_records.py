"""Reads Avro records, and writes columns as Avro."""

import io
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import msgspec
from fastavro import parse_schema, schemaless_reader, schemaless_writer

_STRING = ["null", "string"]
_ANY_SCALAR = ["null", "boolean", "long", "double", "string"]
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("id", "text", "label"), _STRING),
    "confidence": ["null", "double"],
    "probabilities": {"type": "map", "values": "double"},
    "model": "long",
    "source": "string",
    "review": _STRING,
}
_OF_MESSAGES = ("id", "text", "label")


def reader(text: str | None, referenced: Mapping[str, str]) -> Callable[[bytes], Any]:
    """Raises `ValueError` if the schema is not Avro."""
    named: dict[str, Any] = {}
    try:
        for each in [*referenced.values(), text or ""]:
            schema = parse_schema(json.loads(each, object_hook=_without_logical_type), named)
    except Exception as error:  # fastavro's own errors have no common base.
        raise ValueError(error) from None

    def read(record: bytes) -> Any:
        content = schemaless_reader(stream := io.BytesIO(record), schema)
        if stream.tell() != len(record):
            raise ValueError("bytes are left over")
        if not isinstance(content, (dict, str)):
            raise ValueError("it is neither a record nor a string")
        return content

    return read


def _without_logical_type(part: dict[str, Any]) -> dict[str, Any]:
    """Times stay numbers, so one that is out of range costs no message. A decimal is only bytes."""
    if part.get("logicalType") != "decimal":
        part.pop("logicalType", None)
    return part


class AvroWriter:
    """Writes rows under a schema that is made from the columns' names and given to `register`."""

    def __init__(self, register: Callable[[str], bytes], of_predictions: bool) -> None:
        self._register = register
        self._name = "Prediction" if of_predictions else "Message"
        self._types = _TYPES if of_predictions else {name: _TYPES[name] for name in _OF_MESSAGES}
        self._schema_for = cache(self._new_schema)

    def __call__(self, columns: Mapping[str, Iterable[Any]]) -> list[bytes]:
        prefix, schema = self._schema_for(tuple(n for n in columns if n not in self._types))
        names = list(map(_avro_name, columns))
        values = [self._fitted(name, column) for name, column in columns.items()]
        messages = []
        for row in zip(*values, strict=False):  # A column may be an endless `repeat`.
            (message := io.BytesIO()).write(prefix)
            schemaless_writer(message, schema, dict(zip(names, row, strict=True)))
            messages.append(message.getvalue())
        return messages

    def _fitted(self, name: str, column: Iterable[Any]) -> Iterable[Any]:
        if name == "probabilities":
            return map(msgspec.to_builtins, column)
        return map(_as_string if self._types.get(name) in (_STRING, "string") else _scalar, column)

    def _new_schema(self, others: Sequence[str]) -> tuple[bytes, Any]:
        """Kept fields have defaults, so a change of --keep is a compatible change."""
        types = dict.fromkeys(map(_avro_name, others), _ANY_SCALAR) | self._types
        fields = [
            {"name": name, "type": types[name]}
            | ({"default": None} if "null" in types[name] else {})
            for name in dict.fromkeys([*self._types, *types])
        ]
        schema = {"type": "record", "name": self._name, "namespace": "tallybird", "fields": fields}
        return self._register(json.dumps(schema)), parse_schema(schema)


def _avro_name(name: str) -> str:
    return re.sub(r"^(?=\d)|\W", "_", name, flags=re.ASCII)


def _scalar(value: Any) -> Any:
    """What Avro has no type for here is written as JSON."""
    if isinstance(value, dict | list) or (isinstance(value, int) and value >= 2**63):
        return msgspec.json.encode(value).decode()
    return value


def _as_string(value: Any) -> str | None:
    if value is None or value is msgspec.UNSET:
        return None
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
