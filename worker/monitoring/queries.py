"""What POST /predict and POST /explain answer. Both read a message as the input topic's are."""

from contextlib import suppress
from typing import Any

import msgspec

from model_store.explain import explain
from worker.messages.decoder import Decoder
from worker.messages.encoder import Encoder
from worker.messages.fields import Fields
from worker.messages.refusals import Code
from worker.monitoring.monitor import Monitor

MAX_MESSAGES = 1_000
SOURCE = "http"
_SKIPPED = {"error": "skipped", "message": "the message is empty, or a notice with no tweet"}
_split_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


class QueryError(Exception):
    def __init__(self, status: int, error: str, message: str) -> None:
        self.status, self.error, self.message = status, error, message


class Queries:
    def __init__(self, monitor: Monitor, fields: Fields) -> None:
        self._monitor = monitor
        self._decoder = Decoder(fields)
        self._encoder = Encoder()

    def predict(self, body: bytes) -> tuple[bytes, int]:
        """A prediction, or an array with a prediction or an error for each; and the version."""
        array = _messages_in(body)
        rows, skipped, failures = self._decoder.decode([body] if array is None else array)
        if array is None and not rows:
            raise _unreadable(failures)
        with self._monitor.model() as model:
            encoder = model and model.encoder
        if encoder:  # It remembers them, so the fold need not wait while they are encoded.
            encoder.to_store(rows.texts)
        with self._monitor.model() as model:
            if model is None or not self._monitor.ready:
                raise QueryError(503, "not_ready", "connecting, or catching up with the journal")
            predictions = model.predict(rows.texts)
        answers = self._encoder.encode(rows, predictions, [SOURCE] * len(rows))
        if array is None:
            return answers[0], predictions.version
        if skipped or failures:
            placed = dict(zip(rows.positions, answers, strict=True)) | {
                each.position: msgspec.json.encode({"error": each.code, "message": each.message})
                for each in failures
            }
            answers = [placed.get(at) or msgspec.json.encode(_SKIPPED) for at in range(len(array))]
        return b"[%b]" % b",".join(answers), predictions.version

    def explain(self, body: bytes, is_json: bool) -> tuple[bytes, int]:
        """A body that is not JSON is the tweet itself."""
        text = body.decode(errors="replace")
        if is_json or _is_object(body):
            rows, _, failures = self._decoder.decode([body])
            if not rows:
                raise _unreadable(failures)
            text = rows.texts[0]
        with self._monitor.model() as model:
            if model is None or not (predictions := model.predict([text])).classes:
                raise QueryError(503, "no_model", "nothing learned yet; send labelled tweets")
            explanation = explain(model, text)
        known = {"known_words": predictions.words - predictions.unknown_words}
        answer = vars(explanation) | known | {"model": predictions.version}
        return msgspec.json.encode(answer), predictions.version


def _messages_in(body: bytes) -> list[bytes] | None:
    """None unless the body is a JSON array."""
    try:
        messages = _split_array(body)
    except ValueError, RecursionError:
        return None
    if len(messages) > MAX_MESSAGES:
        raise QueryError(413, Code.TOO_LARGE, f"over {MAX_MESSAGES:,} messages; send fewer at once")
    return list(map(bytes, messages))


def _is_object(body: bytes) -> bool:
    """`curl --data` and many other clients send JSON without saying so."""
    with suppress(ValueError, RecursionError):
        return isinstance(msgspec.json.decode(body), dict)
    return False


def _unreadable(failures: list[Any]) -> QueryError:
    code, message = failures[0][1:] if failures else _SKIPPED.values()
    return QueryError(400, code, message)
