"""Keep users' text from acting on a terminal, and send logs to standard error."""

import dataclasses
import json
import logging
import re
import sys
from datetime import UTC, datetime

log = logging.getLogger(__name__)

# Control characters, line separators, direction overrides and undecodable bytes.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Spell out whatever could move the cursor or break the line.

    >>> print(printable("one\ntwo \x1b[31m"))
    one\ntwo \x1b[31m
    """
    return UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def note(message: str, level: int = logging.INFO) -> None:
    """Tell the user something that is not part of the result."""
    if any(isinstance(handler.formatter, JsonFormatter) for handler in logging.root.handlers):
        log.log(level, "%s", message)
    else:
        print(("error: " if level == logging.ERROR else "") + printable(message), file=sys.stderr)


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2, default=dataclasses.asdict))


class PrintableFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        return printable(super().formatMessage(record))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


class StandardErrorHandler(logging.Handler):
    """Looks standard error up each time, as a progress bar redirects it while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(self.format(record), file=sys.stderr, flush=True)
        except Exception:
            self.handleError(record)


def set_up_logging(verbose: bool, timed: bool, as_json: bool) -> None:
    handler = StandardErrorHandler()
    layout = "%(asctime)s %(levelname)s %(message)s" if timed else "%(message)s"
    handler.setFormatter(PrintableFormatter(layout, "%Y-%m-%d %H:%M:%S"))
    if as_json:
        handler.setFormatter(JsonFormatter())
        logging.captureWarnings(True)
        sys.excepthook = lambda *crash: log.critical("Stopped by %r", crash[1], exc_info=crash)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for package in ("model_store", "worker"):
        logging.getLogger(package).setLevel(logging.DEBUG if verbose else logging.INFO)
    # The client logs every retry as an error. Its DEBUG level would show requests' contents.
    logging.getLogger("kafka").setLevel(logging.INFO if verbose else logging.CRITICAL + 1)
