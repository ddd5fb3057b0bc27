"""Words with a weight, from VADER or from a user's file."""

import re
from collections.abc import Mapping
from importlib import resources
from pathlib import Path

from model_store.errors import TallybirdError

MAX_WEIGHT = 1e6

_ENTRY = re.compile(r"(?P<word>\S+?)(?:[\s,;]+(?P<weight>[-+]?[\d.]+(?:[eE][-+]?\d+)?)(?:\t.*)?)?")


def load_lexicon(name: str) -> Mapping[str, float]:
    if name == "none":
        return {}
    if name == "vader":
        text = (resources.files("vaderSentiment") / "vader_lexicon.txt").read_text("utf-8")
        entries = (line.split("\t") for line in text.splitlines())
        return {word: float(weight) for word, weight, *_ in entries}
    try:
        lines = Path(name).read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise TallybirdError(
            f"Cannot read the lexicon {name} ({error}); give vader, none or a UTF-8 file."
        ) from error
    numbered = enumerate(map(str.strip, lines), start=1)
    return dict(_parse(line, f"{name}, line {number}") for number, line in numbered if line)


def _parse(line: str, place: str) -> tuple[str, float]:
    """A word with no weight is a keyword, and weighs 1."""
    entry = _ENTRY.fullmatch(line)
    try:
        if entry and abs(weight := float(entry["weight"] or 1)) <= MAX_WEIGHT:
            return entry["word"], weight
    except ValueError:
        pass
    raise TallybirdError(
        f"{place}: cannot read {line[:60]!r}; write one word, and a weight such as -1.5 or none."
    )
