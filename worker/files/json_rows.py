"""Files of messages. The decoder that reads Kafka's reads these, once their keys are recognised."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import msgspec

from worker.files.columns import LABEL, TEXT, Request
from worker.files.input_file import DecodedBlock, FileError
from worker.files.splitting import Messages, page_rows, pages_opened
from worker.mapping import map_past_failures
from worker.messages.decoder import Decoded, Decoder
from worker.messages.deserialise import Document, parse_text
from worker.messages.fields import Fields, VerdictFields
from worker.messages.refusals import Code, RefusalError
from worker.messages.rows import Rows
from worker.messages.shapes import MASTODON_KEY, unwrap
from worker.messages.values import ANSWER, is_annotated

logger = logging.getLogger(__name__)

SAMPLED_ROWS = 200
_NO_FIELD = "\x7f"
"""A key that no message has."""
_outer_keys = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def read_messages(
    blocks: Iterator[Messages], request: Request, bare_text: bool
) -> Iterator[DecodedBlock]:
    first = next((block for block in blocks if block[0]), None)
    text_field = request.fields.text_field
    if first and any(page_rows(message, text_field) for message in first[0][:SAMPLED_ROWS]):
        blocks = (pages_opened(block, text_field) for block in chain([first], blocks))
        first = next((block for block in blocks if block[0]), None)
    if first is None:
        return
    fields = _choose_fields(first[0][:SAMPLED_ROWS], request)
    decoder = Decoder(fields, bare_text=bare_text)
    for messages, lines in chain([first], blocks):
        if not fields.label_field and (label_field := _late_label(messages, request)):
            fields = replace(fields, label_field=label_field)
            request.announce(Fields(label_field=label_field))
            decoder = Decoder(fields, bare_text=bare_text)
        values = list(map(str.encode, messages))
        if isinstance(fields, VerdictFields):
            yield DecodedBlock(_verdicts(decoder, values), lines.copy)
        else:
            yield DecodedBlock(decoder.decode(values), lines.copy)


def _verdicts(decoder: Decoder, values: list[bytes]) -> Decoded:
    """As rows, in which the id stands in for the text."""
    (_, skipped, failures), verdicts = decoder.decode_with_verdicts(values)
    posts = verdicts.values()
    ids = [post.id for post in posts]
    rows = Rows(list(verdicts), ids, list(map(str, ids)), [post.label for post in posts])
    rows.kept = [post.kept for post in posts if post.kept] or None
    rows.remembered = [post.remembered or {} for post in posts]
    problem = "it lacks an id or a label; --id-field and --label-field name other fields"
    failures = [f._replace(message=problem) if f.code == Code.NO_TEXT else f for f in failures]
    return Decoded(rows, skipped, failures)


def _choose_fields(sample: list[str], request: Request) -> Fields:
    """Rows need not all have the same keys, so a field that the sample lacks may still turn up."""
    documents = [layer for message in sample for layer in _layers(message)]
    if len(sample) == 1 and not request.fields.text_field and documents and _is_table(documents[0]):
        raise FileError(
            "it is one object that holds all the rows; save them as an array or one a line, as "
            'to_json(orient="records") does'
        )
    names = _plain_keys(documents)
    if "text" in names and "full_text" in names:
        names.remove("full_text")
    if "text" in names and MASTODON_KEY in names and not request.fields.text_field:
        names.remove("text")
    given, chosen = request.fields, request.choose(names, _label_lists(documents))
    request.announce(chosen)
    unfound_id = None if chosen.id_field else given.id_field
    unfound_label = None if chosen.label_field or request.ignore_labels else given.label_field
    for wanted in filter(None, (unfound_id, unfound_label, *given.extras)):
        if not any(wanted in each or wanted.split(".")[0] in each for each in documents):
            logger.warning("%s: its first rows have no field %r", request.file, wanted)
    text_field = _settle(given.text_field, chosen.text_field, ("text", "full_text"))
    return replace(
        given,
        text_field=_NO_FIELD if isinstance(given, VerdictFields) else text_field,
        id_field=_settle(given.id_field, chosen.id_field, ("id", "id_str")),
        label_field=_NO_FIELD if request.ignore_labels else chosen.label_field or given.label_field,
    )


def _late_label(messages: list[str], request: Request) -> str | None:
    """Where the first rows are unlabelled, the label's key may turn up in any later one."""
    keys, _ = map_past_failures(_outer_keys, messages, (ValueError, RecursionError), {})
    one_of_each_shape = dict(zip(map(tuple, keys), messages, strict=True)).values()
    documents = [layer for message in one_of_each_shape for layer in _layers(message)]
    return request.label_among(_plain_keys(documents), _label_lists(documents))


def _label_lists(documents: list[Document]) -> list[str]:
    """The keys under which annotation tools list a row's labels."""
    keys = (
        key
        for document in documents
        for key, value in document.items()
        if isinstance(value, list)
        and (
            (key == "accept" and ANSWER in document)
            or (key == "annotations" and is_annotated(value))
            or (value and not isinstance(value[0], dict | list) and LABEL.usual_among([key]))
        )
    )
    return list(dict.fromkeys(keys))


def _plain_keys(documents: list[Document]) -> list[str]:
    keys = (
        key
        for document in documents
        for key, value in document.items()
        if not isinstance(value, dict | list)
    )
    return list(dict.fromkeys(keys))


def _settle(given: str | None, found: str | None, twitter_names: tuple[str, ...]) -> str | None:
    """Left to itself, the decoder knows where Twitter keeps the fuller text and the exact id."""
    return None if found in twitter_names and not given else found or given


def _layers(message: str) -> Iterator[Document]:
    """The message and what its envelopes hold, down to the one with a text."""
    try:
        layer = parse_text(message)
        while isinstance(layer, dict):
            yield layer
            layer = None if "text" in layer else unwrap(layer)
    except RefusalError, RecursionError:
        return  # The decoder will report it.


def _is_table(document: Document) -> bool:
    """{"text": {"0": ...}}, {"0": {"text": ...}} or {"data": [...]}, as pandas and APIs write."""
    columns = [document[name] for name in TEXT.usual_among(list(document))]
    if columns:
        return any(map(_is_numbered, columns))
    return isinstance(document.get("data"), list) or _is_numbered(document)


def _is_numbered(value: object) -> bool:
    return isinstance(value, dict) and bool(value) and all(map(str.isdecimal, value))
