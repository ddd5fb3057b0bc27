"""Time limits for the calls to which the Kafka clients give none, or ignore the one given."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from worker.kafka.base import TIMEOUT_SECONDS, KafkaFailureError

_CLOSE_SECONDS = 5.0

T = TypeVar("T")
log = logging.getLogger(__name__)


class NoAnswerError(KafkaFailureError):
    """The call is still running, on a thread of its own."""


def with_timeout(call: Callable[..., T], *arguments: Any, **keywords: Any) -> T:
    """Wait for the call from outside. One that hangs is left behind, with its client."""
    outcome = _start(call, arguments, keywords)
    if not wait([outcome], TIMEOUT_SECONDS).done:
        raise NoAnswerError(f"no answer to {call.__name__} in {TIMEOUT_SECONDS:.0f} s")
    return outcome.result()


def succeeds_within(seconds: float, call: Callable[..., object], *arguments: Any) -> bool:
    outcome = _start(call, arguments, {})
    return bool(wait([outcome], seconds).done) and not outcome.exception()


def close_quietly(close: Callable[..., object], **keywords: Any) -> None:
    """A client is often closed because it is broken, so it may fail or hang at that too."""
    if not wait([_start(close, (), keywords)], _CLOSE_SECONDS).done:
        log.warning("Gave up waiting for a Kafka client to close")


def _start(call: Callable[..., T], arguments: Any, keywords: Any) -> Future[T]:
    outcome: Future[T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(call(*arguments, **keywords))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return outcome
