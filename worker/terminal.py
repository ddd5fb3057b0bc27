"""Keep users' text from acting on a terminal, and send logs to standard error."""

import dataclasses
import json
import logging
import re
import sys

# Control characters, line separators, direction overrides and undecodable bytes.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Spell out whatever could move the cursor or break the line.

    >>> print(printable("one\ntwo \x1b[31m"))
    one\ntwo \x1b[31m
    """
    return UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def note(message: str) -> None:
    """Tell the user something that is not part of the result."""
    print(printable(message), file=sys.stderr)


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2, default=dataclasses.asdict))


class PrintableFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        return printable(super().formatMessage(record))


class StandardErrorHandler(logging.Handler):
    """Looks standard error up each time, as a progress bar redirects it while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(self.format(record), file=sys.stderr, flush=True)
        except Exception:
            self.handleError(record)


def set_up_logging(verbose: bool, timed: bool) -> None:
    handler = StandardErrorHandler()
    layout = "%(asctime)s %(levelname)s %(message)s" if timed else "%(message)s"
    handler.setFormatter(PrintableFormatter(layout, "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for package in ("model_store", "worker"):
        logging.getLogger(package).setLevel(logging.DEBUG if verbose else logging.INFO)
    # The client logs every retry as an error. Its DEBUG level would show requests' contents.
    logging.getLogger("kafka").setLevel(logging.INFO if verbose else logging.CRITICAL + 1)
