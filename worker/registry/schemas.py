"""Fetches and registers schemas. A registry that is down is waited for, and refuses nothing."""

import logging
import time
import uuid
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from cachetools import TTLCache
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError

from model_store.errors import TallybirdError
from worker.messages.deserialise import Document, parse_text
from worker.messages.refusals import Code, RefusalError
from worker.registry import avro_records, protobuf_records

RecordReader = Callable[[bytes], Document | str | None]

_SCHEMAS_KEPT = 1000
# A flood of one unknown id costs few requests, and yet a new schema is soon found.
_UNKNOWN_SECONDS = 2
_RETRY_SECONDS = 1.0
_SECONDS_BETWEEN_LOGS = 60
_ABOUT_THE_REQUEST = (400, 404, 409, 422)

log = logging.getLogger(__name__)
logging.getLogger("httpx2").setLevel(logging.WARNING)  # It logs every request.


class RegistryRefusedError(Exception):
    """A registry that is in working order said no."""


def give_up(cause: str | None) -> None:
    if cause:
        raise TallybirdError(cause)


class Registry:
    def __init__(self, config: dict[str, Any]) -> None:
        self.address: str = config["url"]
        self.before_request: Callable[[str | None], None] = give_up
        """Hears why the last try failed, if it did. Tries go on until it raises."""
        self._config = config
        self._client = SchemaRegistryClient(config)
        self._reader_for = lru_cache(_SCHEMAS_KEPT)(self._new_reader)
        self._unknown = TTLCache[bytes, str](_SCHEMAS_KEPT, _UNKNOWN_SECONDS)

    def for_another_thread(self) -> Registry:
        """One that shares nothing with this, and gives up at the first failure."""
        return Registry(self._config)

    def read(self, schema_id: bytes, record: bytes) -> Document | str | None:
        """A record's content. Raises `RefusalError` for what no waiting would cure."""
        reader = self._reader_for(schema_id)
        try:
            return reader(record)
        except RefusalError, RecursionError:
            raise
        except Exception as error:  # Neither library says what a broken record may raise.
            cause = str(error) or "it is cut off"
            problem = f"the record does not fit schema {_spelt(schema_id)}: {cause!a}"
            raise RefusalError(Code.INVALID_RECORD, problem) from None

    def avro_writer(self, topics: Sequence[str], of_predictions: bool) -> avro_records.AvroWriter:
        """Its schema is registered for each topic. A registry gives one schema one id."""

        def register(schema: str) -> bytes:
            prefixes = [self._register(f"{topic}-value", schema) for topic in topics]
            return prefixes[0]

        return avro_records.AvroWriter(register, of_predictions)

    def check(self) -> str:
        return f"{self.address} offers {', '.join(self._ask(self._client.get_schema_types))}"

    def _register(self, subject: str, avro_schema: str) -> bytes:
        """The schema's id, as the prefix of a message."""
        request = partial(self._client.register_schema, subject, Schema(avro_schema, "AVRO"))
        try:
            return b"\0" + self._ask(request).to_bytes(4)
        except RegistryRefusedError as error:
            raise TallybirdError(
                f"the schema registry refuses our schema for {subject} ({error}); use another "
                "topic, or change that subject's compatibility"
            ) from None

    def _new_reader(self, schema_id: bytes) -> RecordReader:
        if (problem := self._unknown.get(schema_id)) is None:
            try:
                return self._reader_of(self._fetch(schema_id))
            except (RegistryRefusedError, ValueError) as error:
                problem = f"schema {_spelt(schema_id)} is unknown or unusable: {str(error)!a}"
                self._unknown[schema_id] = problem
        raise RefusalError(Code.UNKNOWN_SCHEMA, problem)

    def _fetch(self, schema_id: bytes) -> Schema:
        if isinstance(name := _spelt(schema_id), int):
            return self._ask(partial(self._client.get_schema, name))
        return self._ask(partial(self._client.get_schema_by_guid, name))

    def _reader_of(self, schema: Schema) -> RecordReader:
        """Raises `ValueError` if the schema cannot be understood."""
        if schema.schema_type == "JSON":
            return lambda record: parse_text(record.decode("utf-8-sig", errors="replace"))
        records = protobuf_records if schema.schema_type == "PROTOBUF" else avro_records
        reader: RecordReader = records.reader(schema.schema_str, self._referenced(schema, set()))
        return reader

    def _referenced(self, schema: Schema, seen: set[str]) -> dict[str, str]:
        """The schemas that this one builds on, by name, each after those that it needs."""
        texts: dict[str, str] = {}
        for reference in schema.references or ():
            if (name := reference.name or "") not in seen:
                seen.add(name)
                place = reference.subject or "", reference.version or 0
                found = self._ask(partial(self._client.get_version, *place, deleted=True)).schema
                texts |= self._referenced(found, seen) | {name: found.schema_str or ""}
        return texts

    def _ask[T](self, request: Callable[[], T]) -> T:
        self.before_request(None)
        next_log = 0.0
        while True:
            try:
                return self._try(request)
            except RegistryRefusedError:
                raise
            except Exception as error:  # Of the network, TLS, a login, or a proxy's page.
                detail = " ".join(f"{type(error).__name__}: {error}".split())[:200]
                cause = f"cannot use the schema registry at {self.address} ({detail})"
            self.before_request(cause)
            if time.monotonic() >= next_log:
                next_log = time.monotonic() + _SECONDS_BETWEEN_LOGS
                log.warning("Waiting: %s", cause)
            time.sleep(_RETRY_SECONDS)

    def _try[T](self, request: Callable[[], T], is_registry: bool = False) -> T:
        try:
            return request()
        except SchemaRegistryError as error:
            if error.http_status_code not in _ABOUT_THE_REQUEST:
                raise
            if is_registry:
                raise RegistryRefusedError(error.error_message) from None
        # A wrong URL, or a proxy with nothing behind it, also answers 404. So a refusal counts
        # only if it is repeated just after the registry has shown that it works.
        self._client.get_schema_types()
        return self._try(request, is_registry=True)


def _spelt(schema_id: bytes) -> int | str:
    """The first byte says whether a number or a GUID follows."""
    return str(uuid.UUID(bytes=schema_id[1:])) if schema_id[0] else int.from_bytes(schema_id[1:])
