"""The ids of posts that their authors have deleted, from the notices in the input topics."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress

from model_store.errors import TallybirdError
from worker.kafka.cluster import Cluster
from worker.kafka.scan import scan
from worker.messages import deserialise, shapes
from worker.messages.deserialise import Document, Headers, Schemas
from worker.messages.refusals import RefusalError
from worker.messages.values import as_id

# Most messages are posts, which need no parsing. A registry's format begins with a zero byte.
_MAY_BE_A_NOTICE = re.compile(rb"delete|before|^\0")

log = logging.getLogger(__name__)


def deleted_ids(
    cluster: Cluster, inputs: Sequence[str], id_field: str | None, schemas: Schemas | None
) -> list[str]:
    ids, unreadable = [], 0
    for value, headers in _messages(cluster, inputs):
        if schemas or _MAY_BE_A_NOTICE.search(value):
            try:
                ids.append(deleted_id(deserialise.parse(value, headers, schemas), id_field))
            except RefusalError, RecursionError:
                unreadable += 1
    if unreadable:
        hint = "" if schemas else "; Avro and Protobuf need --schema-registry"
        log.warning("%d messages that may be delete notices cannot be read%s", unreadable, hint)
    return list(filter(None, ids))


def deleted_id(message: Document | str | None, id_field: str | None) -> str | None:
    """None for any message that is no delete notice."""
    with suppress(RefusalError):
        for layer in _layers(message):
            if (identity := _named_in(layer, id_field)) is not None:
                return as_id(identity)
    return None


def _messages(cluster: Cluster, inputs: Sequence[str]) -> Iterator[tuple[bytes, Headers | None]]:
    topics = cluster.topics(inputs)
    if missing := set(inputs) - topics.keys():
        raise TallybirdError(f"there is no topic {min(missing)}; name the worker's --input")
    partitions = [partition for topic in topics.values() for partition in topic.partitions]
    starts, ends = cluster.starts(partitions), cluster.ends(partitions)
    with closing(cluster.consumer()) as consumer:
        for polled in scan(consumer, {each: [range(starts[each], ends[each])] for each in starts}):
            pairs = zip(polled.values, polled.headers, strict=True)
            yield from ((value, headers) for value, headers in pairs if value)


def _layers(document: Document | str | None) -> Iterator[Document]:
    while isinstance(document, dict):
        yield document
        document = shapes.unwrap(document)


def _named_in(layer: Document, id_field: str | None) -> object:
    match layer:
        case {"delete": {"status": dict(post)} | {"tweet": dict(post)} | {"post": dict(post)}}:
            return shapes.id_of(post)  # Twitter v1.1 and v2
        case {"event": "delete", "payload": identity}:  # Mastodon
            return identity
        case {"op": "d", "before": before}:  # Debezium, whose row may be JSON in a string
            row = deserialise.parse_text(before) if isinstance(before, str) else before
            if isinstance(row, dict):
                path = (id_field or "").rpartition("after.")[2]
                return shapes.at_path(row, path) if path else shapes.id_of(row)
        case {"did": _, "commit": {"operation": "delete"}} | {"did": _, "operation": "delete"}:
            identity = shapes.id_of(layer)  # Jetstream, which also tells of deleted likes
            return identity if str(identity).startswith("at://") else None
    return None
