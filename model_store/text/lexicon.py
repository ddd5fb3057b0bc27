"""Words with a weight, from VADER or from a user's file."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path

from model_store.errors import TallybirdError

MAX_WEIGHT = 1e6

_NUMBER = r"[-+]?(?:[\d.]+|(?<!,)\d+,\d+)(?:[eE][-+]?\d+)?"
_ENTRY = re.compile(rf"(?P<word>\S+?)(?:[\s,;]+(?P<weight>{_NUMBER})(?:\t.*)?)?[,;]*")
_ENTRIES_SHOWN = 5

log = logging.getLogger(__name__)


def load_lexicon(name: str) -> Mapping[str, float]:
    if name == "none":
        return {}
    if name == "vader":
        text = (resources.files("vaderSentiment") / "vader_lexicon.txt").read_text("utf-8")
        entries = (line.split("\t") for line in text.splitlines())
        return {word: float(weight) for word, weight, *_ in entries}
    try:
        lines = Path(os.path.expanduser(name)).read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise TallybirdError(
            f"Cannot read the lexicon {name} ({error}); give vader, none or a UTF-8 file."
        ) from error
    numbered = enumerate(map(str.strip, lines), start=1)
    return dict(_parse(line, f"{name}, line {number}") for number, line in numbered if line)


def report_unusable(name: str, lexicon: Mapping[str, float], unusable: Sequence[str]) -> None:
    """VADER's are its phrases and odd emoticons, which a user can do nothing about."""
    if name in ("none", "vader"):
        return
    shown = ", ".join(repr(word[:40]) for word in unusable[:_ENTRIES_SHOWN])
    if len(unusable) == len(lexicon):
        raise TallybirdError(
            f"The lexicon {name} has no entry that the tokeniser reads as one word"
            f"{shown and f' (it begins {shown})'}; write one word a line, with an optional weight."
        )
    if unusable:
        log.warning(
            "%s: %d entries are not one word, and are ignored: %s", name, len(unusable), shown
        )


def _parse(line: str, place: str) -> tuple[str, float]:
    """A word with no weight is a keyword, and weighs 1."""
    entry = _ENTRY.fullmatch(line)
    try:
        if entry and abs(weight := float((entry["weight"] or "1").replace(",", "."))) <= MAX_WEIGHT:
            return entry["word"], weight
    except ValueError:
        pass
    raise TallybirdError(
        f"{place}: cannot read {line[:60]!r}; write one word, and a weight such as -1.5 or none."
    )
