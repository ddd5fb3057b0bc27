"""Whatever a producer put in a field, as a clean text, label, id or group."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any

import msgspec

from model_store import columns
from model_store.limits import MAX_ID_CHARACTERS, MAX_LABEL_CHARACTERS, MAX_TEXT_CHARACTERS
from worker.messages.refusals import Code, RefusalError, kind_of

MAX_KEPT_BYTES = 500_000
"""Keeps a prediction under the megabyte that a broker accepts by default."""
MAX_KEPT_DEPTH = 100
ANSWER = "answer"
"""Prodigy stores the label that it proposed, and in this field what the annotator said to it."""
NOT_ACCEPTED = ("reject", "ignore")

_SURROGATE = re.compile("[\ud800-\udfff]")


def whole_characters(text: str) -> str:
    """Replace the half emoji that cutting UTF-16 leaves, which UTF-8 cannot hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def spell(value: object) -> str | None:
    """A scalar as a string; None for null and for NaN, which is pandas' missing value."""
    if isinstance(value, str):
        return whole_characters(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return str(columns.spell(value))


def _is_scalar(value: object) -> bool:
    return value is None or isinstance(value, str | int | float | bytes | Decimal)


def _too_long(code: Code, name: str, value: str, limit: int) -> RefusalError:
    return RefusalError(code, f"the {name} has {len(value):,} characters; the limit is {limit:,}")


def as_text(value: object) -> str:
    if isinstance(value, bytes):  # Older msgpack libraries pack strings as binary.
        value = value.decode(errors="replace")
    if not isinstance(value, str):
        raise RefusalError(Code.BAD_TEXT, f"the text is {kind_of(value)}; it must be a string")
    if len(value) > MAX_TEXT_CHARACTERS:
        raise _too_long(Code.BAD_TEXT, "text", value, MAX_TEXT_CHARACTERS)
    return whole_characters(value)


def as_id(value: object) -> str | None:
    if not isinstance(value, str) and (isinstance(value, bool) or not _is_scalar(value)):
        raise RefusalError(Code.BAD_ID, f"the id is {kind_of(value)}; use a string or a number")
    spelt = spell(value)
    if spelt and len(spelt) > MAX_ID_CHARACTERS:
        raise _too_long(Code.BAD_ID, "id", spelt, MAX_ID_CHARACTERS)
    return spelt or None


def as_label(value: object, admits: Callable[[str], bool] = bool) -> str | None:
    """The label, or None where it is missing or blank."""
    if isinstance(value, list):
        labels = list(_choices(value)) if is_annotated(value) else value
        if any(label != labels[0] for label in labels[1:]):
            raise RefusalError(Code.BAD_LABEL, "it has several labels; give it one")
        value = labels[0] if labels else None
    if value is None:
        return None
    if not _is_scalar(value):
        problem = f"the label is {kind_of(value)}; give one string, number or boolean"
        raise RefusalError(Code.BAD_LABEL, problem)
    label = (spell(value) or "").strip()
    if len(label) > MAX_LABEL_CHARACTERS:
        raise _too_long(Code.BAD_LABEL, "label", label, MAX_LABEL_CHARACTERS)
    if label and not admits(label):
        raise RefusalError(Code.UNKNOWN_LABEL, f"the label {label!r} is not among --classes")
    return label or None


def is_annotated(value: object) -> bool:
    """Whether this is the `annotations` of a Label Studio task."""
    match value:
        case [{"result": list()}, *_]:
            return True
    return False


def _choices(annotations: list[Any]) -> Iterator[object]:
    for annotation in annotations:
        match annotation:
            case {"result": list(results)} if not annotation.get("was_cancelled"):
                for result in results:
                    match result:
                        case {"value": {"choices": list(choices)}}:
                            yield from choices
                        case {"value": {"rating": rating}}:
                            yield rating


def require_accepted(label: str | None, answer: object) -> None:
    if answer in NOT_ACCEPTED and label not in (None, answer):
        raise RefusalError(Code.BAD_LABEL, f"its label was not accepted: the answer is {answer!r}")


def as_group(value: object) -> str | None:
    """A group only sorts scores, so a strange one is no reason to refuse the message."""
    group = spell(value) if _is_scalar(value) else None
    return (group or "").strip()[:MAX_LABEL_CHARACTERS] or None


def as_remembered(value: object) -> str | None:
    """Spelt as an id is, so that it can be looked for later."""
    spelt = spell(value) if _is_scalar(value) else None
    return (spelt or "").strip()[:MAX_ID_CHARACTERS] or None


def as_kept(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields in a form that JSON and msgpack can both write."""
    kept = {name: _portable(value, MAX_KEPT_DEPTH) for name, value in fields.items()}
    if (size := len(msgspec.json.encode(kept))) > MAX_KEPT_BYTES:
        problem = f"the fields to --keep take {size:,} bytes; the limit is {MAX_KEPT_BYTES:,}"
        raise RefusalError(Code.TOO_LARGE, problem)
    return kept


def _portable(value: Any, levels_left: int) -> Any:
    if isinstance(value, dict | list):
        if not levels_left:
            problem = f"a field to --keep is nested more than {MAX_KEPT_DEPTH} levels deep"
            raise RefusalError(Code.TOO_DEEP, problem)
        if isinstance(value, list):
            return [_portable(item, levels_left - 1) for item in value]
        return {spell(key) or "": _portable(item, levels_left - 1) for key, item in value.items()}
    if isinstance(value, int) and -(2**63) <= value < 2**64:
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    return spell(value)


def clean_column(
    column: Sequence[Any], clean: Callable[[Any], str | None]
) -> tuple[list[str | None], dict[int, RefusalError]]:
    """Apply `clean` once to each distinct value. Returns the results, and the refusals by index."""
    cleaned: dict[Any, str | None] = {}
    refused: dict[Any, RefusalError] = {}
    for value in set(column):
        try:
            cleaned[value] = clean(value)
        except RefusalError as refusal:
            refused[value] = refusal
    results = list(map(cleaned.get, column))
    if not refused:
        return results, {}
    return results, {at: refused[value] for at, value in enumerate(column) if value in refused}
