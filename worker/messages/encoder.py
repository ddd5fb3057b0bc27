"""Writes predictions, and the messages that `send` publishes, as JSON, msgpack or Avro."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from operator import itemgetter, methodcaller
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from worker.messages.fields import Fields, VerdictFields, aside
from worker.messages.rows import Rows

if TYPE_CHECKING:
    from model_store.data import Predictions

Columns = dict[str, Iterable[Any]]
ColumnWriter = Callable[[Columns], list[bytes]]
"""Gives a message for each row."""
Format = Literal["json", "msgpack"] | ColumnWriter

_OWN_FIELDS = ("id", "label", "confidence", "probabilities", "model", "source")
_USUAL_FIELDS = Fields()
_NEEDS_ESCAPING = re.compile(r'["\\\x00-\x1f]')


class Encoder:
    def __init__(self, format: Format = "json") -> None:
        self._write = _writer(format)

    def prepare(self, keep: Sequence[str]) -> None:
        """Have the schema registered now, and not in the middle of a transaction."""
        names = [aside(name) if name in _OWN_FIELDS else name for name in keep]
        self._write(dict.fromkeys([*_OWN_FIELDS, *names], ()))

    def encode(
        self,
        rows: Rows,
        predictions: Predictions,
        sources: Sequence[str],
        reviews: Sequence[str | None] | None = None,
        with_text: bool = False,
    ) -> list[bytes]:
        """One prediction for each row, with no line end."""
        if not rows:
            return []
        classes, probabilities = predictions.classes, predictions.probabilities
        columns: Columns = {
            "id": rows.ids,
            "label": repeat(None),
            "confidence": repeat(None),
            "probabilities": repeat({}),
            "model": repeat(int(predictions.version)),
            "source": sources,
        }
        if classes:
            columns["label"] = map(classes.__getitem__, predictions.best.tolist())
            columns["confidence"] = probabilities.max(axis=1).tolist()
            by_class = dict(zip(classes, probabilities.T.tolist(), strict=True))
            columns["probabilities"] = _objects(by_class)
        if reviews:
            columns["review"] = [review or msgspec.UNSET for review in reviews]
        for name, column in _kept_columns(rows).items():
            columns[aside(name) if name in columns else name] = column
        if with_text:
            columns["text"] = rows.texts
        return self._write(columns)


def encode_messages(
    rows: Rows, labelled: bool, format: Format = "json", fields: Fields = _USUAL_FIELDS
) -> list[bytes]:
    """The rows in the plain shape, with their labels or without, and their other fields.

    Columns that `fields` names go under those names too, for a worker with the same options.
    """
    others = _kept_columns(rows)
    if rows.group_field and rows.groups:
        others.setdefault(rows.group_field, rows.groups)
    for name in fields.remember if rows.remembered else ():
        others.setdefault(name, map(methodcaller("get", name), rows.remembered or ()))
    others = {
        aside(name) if fields.would_mislead(name, labelled) else name: column
        for name, column in others.items()
    }
    columns: Columns = {"id": rows.ids, "text": rows.texts}
    if isinstance(fields, VerdictFields):
        del columns["text"]
    if labelled:
        columns["label"] = rows.labels
    names = {"text": fields.text_field, "label": fields.label_field, "id": fields.id_field}
    others |= {name: columns[role] for role, name in names.items() if name and role in columns}
    columns |= {name: column for name, column in others.items() if name not in columns}
    return _writer(format)(columns)


def _writer(format: Format) -> ColumnWriter:
    if callable(format):
        return format
    encode = (msgspec.json.Encoder() if format == "json" else msgspec.msgpack.Encoder()).encode
    return lambda columns: list(map(encode, _objects(columns)))


def _kept_columns(rows: Rows) -> Columns:
    return {name: map(itemgetter(name), rows.kept) for name in rows.kept[0]} if rows.kept else {}


def _objects(columns: Columns) -> Iterator[Any]:
    """An object for each row of the columns."""
    return map(_object_type(tuple(columns)), *columns.values(), strict=False)


@lru_cache(maxsize=16)
def _object_type(keys: tuple[str, ...]) -> Callable[..., Any]:
    """A struct, which is several times quicker than a dict, if msgspec allows its keys."""
    if any(map(_NEEDS_ESCAPING.search, keys)):
        return lambda *values: {
            key: value
            for key, value in zip(keys, values, strict=True)
            if value is not msgspec.UNSET
        }
    names = {f"_{at}": key for at, key in enumerate(keys)}
    return msgspec.defstruct("Object", list(names), rename=names, gc=False)
