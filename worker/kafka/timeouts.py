"""Retries, and time limits for the calls to which the Kafka clients give none or ignore one."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import wraps
from typing import Any

from worker.kafka.base import TIMEOUT_SECONDS, KafkaFailureError, KafkaRefusedError

_CLOSE_SECONDS = 5.0
_RETRY_SECONDS = 0.25

log = logging.getLogger(__name__)


class NoAnswerError(KafkaFailureError):
    """The call is still running, on a thread of its own."""


def with_timeout[T](call: Callable[..., T], *arguments: Any, **keywords: Any) -> T:
    """Wait for the call from outside. One that hangs is left behind, with its client."""
    outcome = _start(call, arguments, keywords)
    if not wait([outcome], TIMEOUT_SECONDS).done:
        raise NoAnswerError(f"no answer to {call.__name__} in {TIMEOUT_SECONDS:.0f} s")
    return outcome.result()


def with_retries[**P, T](call: Callable[P, T]) -> Callable[P, T]:
    """Outlast what passes, such as an election or a frozen broker, for `TIMEOUT_SECONDS`."""

    @wraps(call)
    def retrying(*arguments: P.args, **keywords: P.kwargs) -> T:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            try:
                return call(*arguments, **keywords)
            except KafkaFailureError as failure:
                if isinstance(failure, KafkaRefusedError) or time.monotonic() > deadline:
                    raise
            time.sleep(_RETRY_SECONDS)

    return retrying


def succeeds_within(seconds: float, call: Callable[..., object], *arguments: Any) -> bool:
    outcome = _start(call, arguments, {})
    return bool(wait([outcome], seconds).done) and not outcome.exception()


def close_quietly(close: Callable[..., object], **keywords: Any) -> None:
    """A client is often closed because it is broken, so it may fail or hang at that too."""
    if not wait([_start(close, (), keywords)], _CLOSE_SECONDS).done:
        log.warning("Gave up waiting for a Kafka client to close")


def _start[T](call: Callable[..., T], arguments: Any, keywords: Any) -> Future[T]:
    outcome: Future[T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(call(*arguments, **keywords))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return outcome
